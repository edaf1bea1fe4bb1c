use std::process::ExitCode;

/// It backs large buffers with huge pages and reuses freed ones, which spares most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    keyfold::run_command_line()
}
