use std::process::ExitCode;

fn main() -> ExitCode {
    keyfold::run_command_line()
}
