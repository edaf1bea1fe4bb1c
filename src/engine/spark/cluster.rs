//! What the flags say of the cluster.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::error::{Code, Error, Result};
use crate::plan::Recipe;
use crate::syntax::ByteSize;

const OWN_PREFIX: &str = "spark.keyfold.";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    pub(super) master: Option<String>,
    /// Spark's own properties.
    pub(super) properties: Vec<(String, String)>,
    /// About the most that one task reads.
    pub(super) task_bytes: u64,
    pub(super) start_timeout: Duration,
    pub(super) recipe: Recipe,
}

impl Cluster {
    /// Each of `properties` is `KEY=VALUE`.
    pub fn new(master: Option<String>, properties: &[String], recipe: Recipe) -> Result<Self> {
        let mut cluster = Self {
            master,
            properties: Vec::new(),
            task_bytes: 128 << 20,
            start_timeout: Duration::from_secs(120),
            recipe,
        };
        for property in properties {
            // The text is not shown, as it may be a secret.
            let pair = property.split_once('=').ok_or("it takes KEY=VALUE".to_owned());
            pair.and_then(|(key, value)| cluster.set(key, value))
                .map_err(|problem| Error::new(Code::InvalidOption, problem).at("--spark-conf"))?;
        }
        Ok(cluster)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key.strip_prefix(OWN_PREFIX) {
            Some("taskSize") => match value.parse() {
                Ok(ByteSize(bytes @ 1..)) => self.task_bytes = bytes,
                _ => return Err(format!("`{key}` is a size such as 128MiB, not `{value}`")),
            },
            Some("startTimeout") => match value.parse() {
                Ok(seconds @ 1..) => self.start_timeout = Duration::from_secs(seconds),
                _ => return Err(format!("`{key}` is a number of seconds, not `{value}`")),
            },
            Some(_) => {
                let known = format!("`{OWN_PREFIX}taskSize` and `{OWN_PREFIX}startTimeout`");
                return Err(format!("there is no `{key}`; keyfold's own properties are {known}"));
            }
            None if !key.starts_with("spark.") => {
                return Err(format!("Spark would ignore `{key}`; its keys start with `spark.`"));
            }
            None if key == "spark.submit.deployMode" && value != "client" => {
                return Err(format!("this process is the driver, so `{key}` is always `client`"));
            }
            None => self.properties.push((key.to_owned(), value.to_owned())),
        }
        Ok(())
    }

    /// The properties that must stay off command lines and out of messages, and the others.
    pub(super) fn secret_and_plain(&self) -> (Vec<&(String, String)>, Vec<&(String, String)>) {
        self.properties.iter().partition(|(key, _)| is_secret(key))
    }

    /// Spark tries a standalone master for a minute, and does not say why it gave up.
    pub(super) fn check_master(&self) -> Result<()> {
        let Some(hosts) = self.master.as_ref().and_then(|url| url.strip_prefix("spark://")) else {
            return Ok(());
        };
        let mut problem = "it has no address".to_owned();
        for host in hosts.split(',') {
            let addresses = host.to_socket_addrs().inspect_err(|cause| problem = cause.to_string());
            for address in addresses.into_iter().flatten() {
                match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
                    Ok(_) => return Ok(()),
                    Err(cause) => problem = cause.to_string(),
                }
            }
        }
        let message = format!(
            "cannot reach the Spark master spark://{hosts}: {problem}; check --master, which is \
             spark://HOST:PORT"
        );
        Err(Error::new(Code::Io, message))
    }
}

/// Whether a property or a variable of this name may hold a secret.
pub(super) fn is_secret(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['.', '_', '-'], "");
    let signs = ["secret", "password", "token", "accesskey", "accountkey", "privatekey"];
    signs.iter().any(|sign| letters.contains(sign))
}
