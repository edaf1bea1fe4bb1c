//! From the `AWS_*` variables to a client.

use std::collections::BTreeMap;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};

use crate::remote::{Fault, hide_credentials};

const DEFAULT_ATTEMPTS: usize = 8;
/// The first that is set counts.
const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
const REGIONS: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];
const SECRETS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_TOKEN",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
];
/// With none of these, the client asks the machine's metadata service for keys.
const OTHER_KEY_SOURCES: [&str; 4] = [
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_SKIP_SIGNATURE",
];

/// How soon a request should be answered.
#[derive(Debug, Clone, Copy)]
pub(super) enum Pace {
    Prompt,
    /// The answer comes only once megabytes have been sent, or the store has made a change last.
    Slow,
}

impl Pace {
    /// How long the store may be silent.
    fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Prompt => 15,
            Self::Slow => 60,
        })
    }
}

/// It has no `Debug`, as it holds secrets.
pub(super) struct Settings {
    variables: BTreeMap<String, String>,
    endpoint: Option<reqwest::Url>,
    attempts: usize,
}

impl Settings {
    /// Refuses what the client would panic at, or would put in its messages.
    pub fn new(variables: BTreeMap<String, String>) -> Result<Self, Fault> {
        let refuse = |name: &str, rule: &str| Fault::other(format!("{name} {rule}"));
        let first_of = |names: &[&'static str]| {
            names.iter().find_map(|&name| Some((name, variables.get(name)?.as_str())))
        };
        for (name, value) in SECRETS.iter().filter_map(|&name| first_of(&[name])) {
            if value.contains(|c: char| !c.is_ascii() || c.is_ascii_control()) {
                return Err(refuse(name, "holds a line break or another stray character"));
            }
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if let Some((name, _)) =
            first_of(&REGIONS).filter(|(_, value)| !value.chars().all(is_plain))
        {
            return Err(refuse(name, "must be a region, such as us-east-1"));
        }
        let endpoint = first_of(&ENDPOINTS)
            .map(|(name, value)| parse_endpoint(value).map_err(|rule| refuse(name, rule)));
        let attempts = first_of(&["AWS_MAX_ATTEMPTS"]).map(|(name, value)| {
            let attempts = value.parse().ok().filter(|&attempts| attempts > 0);
            attempts.ok_or_else(|| refuse(name, "must be a number from 1 up"))
        });
        let (endpoint, attempts) = (endpoint.transpose()?, attempts.transpose()?);
        let settings = Self { variables, endpoint, attempts: attempts.unwrap_or(DEFAULT_ATTEMPTS) };
        settings.check_keys().map(|()| settings)
    }

    fn check_keys(&self) -> Result<(), Fault> {
        let may_not_ask = self.variables.get("AWS_EC2_METADATA_DISABLED");
        let is_keyless = self.asks_machine_for_keys()
            && may_not_ask.is_some_and(|value| value.eq_ignore_ascii_case("true"));
        if is_keyless || self.has("AWS_ACCESS_KEY_ID") != self.has("AWS_SECRET_ACCESS_KEY") {
            return Err(Fault::other("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn asks_machine_for_keys(&self) -> bool {
        !self.has("AWS_ACCESS_KEY_ID") && !OTHER_KEY_SOURCES.iter().any(|name| self.has(name))
    }

    /// The store, as messages name it.
    pub fn server(&self) -> String {
        self.endpoint.as_ref().map_or("S3".to_owned(), |url| url.origin().ascii_serialization())
    }

    /// For words that come from a library or a server.
    pub fn without_secrets(&self, text: &str) -> String {
        let secrets = SECRETS.iter().filter_map(|&name| self.variables.get(name));
        secrets.fold(hide_credentials(text).into(), |text, secret| text.replace(secret, "***"))
    }

    pub fn client(&self, bucket: &str, pace: Pace) -> Result<AmazonS3, Fault> {
        let mut builder = AmazonS3Builder::new().with_client_options(self.options(pace)?);
        for (name, value) in &self.variables {
            if let Ok(key) = name.to_ascii_lowercase().parse() {
                builder = builder.with_config(key, value);
            }
        }
        if let Some(endpoint) = &self.endpoint {
            let key = object_store::aws::AmazonS3ConfigKey::S3Endpoint;
            builder = builder.with_config(key, endpoint.as_str().trim_end_matches('/'));
        }
        let retry = RetryConfig {
            backoff: BackoffConfig {
                init_backoff: Duration::from_millis(200),
                max_backoff: Duration::from_secs(4),
                base: 3.0,
            },
            max_retries: self.attempts - 1,
            // So a request that met silence is sent once more.
            retry_timeout: pace.patience() + Duration::from_secs(10),
        };
        builder.with_bucket_name(bucket).with_retry(retry).build().map_err(|cause| {
            let cause = self.without_secrets(&super::failure::root_of(&cause));
            Fault::other(format!("{cause}; check the AWS_* variables"))
        })
    }

    fn options(&self, pace: Pace) -> Result<ClientOptions, Fault> {
        let is_plain_http = self.endpoint.as_ref().is_some_and(|url| url.scheme() == "http");
        let mut options = ClientOptions::new()
            .with_timeout_disabled()
            .with_read_timeout(pace.patience())
            .with_allow_http(is_plain_http);
        if is_plain_http && self.has("AWS_ACCESS_KEY_ID") {
            // Nothing will speak TLS, and a small container may have no certificates.
            return Ok(options.with_no_system_certificates(true));
        }
        if let Some(path) = self.variables.get("AWS_CA_BUNDLE") {
            let unfit = |why: String| Fault::other(format!("AWS_CA_BUNDLE names {path}: {why}"));
            let pem = std::fs::read(path).map_err(|cause| unfit(cause.to_string()))?;
            let bundle = Certificate::from_pem_bundle(&pem)
                .map_err(|_| unfit("it holds no certificates in PEM".to_owned()))?;
            options = bundle.into_iter().fold(options, ClientOptions::with_root_certificate);
        }
        Ok(options)
    }
}

fn parse_endpoint(text: &str) -> Result<reqwest::Url, &'static str> {
    if text.contains('@') {
        return Err("cannot hold a user or a password; set AWS_ACCESS_KEY_ID and \
                    AWS_SECRET_ACCESS_KEY");
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:/[]%~".contains(c);
    let is_fit = |url: &reqwest::Url| {
        matches!(url.scheme(), "http" | "https") && url.as_str().chars().all(is_plain)
    };
    reqwest::Url::parse(text).ok().filter(is_fit).ok_or("must be like https://HOST:PORT")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(more: &[(&str, &str)]) -> Result<Settings, Fault> {
        let keys = [("AWS_ACCESS_KEY_ID", "the-id"), ("AWS_SECRET_ACCESS_KEY", "hunter2")];
        let given = keys.iter().chain(more);
        Settings::new(given.map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn a_variable_that_cannot_work_is_named_but_not_shown() {
        for (name, value) in [
            ("AWS_ENDPOINT_URL", "http://me:hunter2@127.0.0.1"),
            ("AWS_ENDPOINT_URL", "hunter2:9000"),
            ("AWS_ENDPOINT_URL_S3", "http://127.0.0.1/?key=hunter2"),
            ("AWS_SESSION_TOKEN", "hunter2\r"),
            ("AWS_REGION", "hunter2 east"),
            ("AWS_MAX_ATTEMPTS", "0"),
        ] {
            let problem = settings(&[(name, value)]).err().unwrap().problem;
            assert!(problem.starts_with(name) && !problem.contains("hunter2"), "{problem}");
        }
    }

    #[test]
    fn foreign_words_lose_their_secrets() {
        let words = settings(&[]).unwrap().without_secrets("the-id, hunter2 and http://a:b@c");
        assert_eq!(words, "***, *** and http://***@c");
    }
}
