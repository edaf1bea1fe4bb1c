//! Short words for the client's errors.
//!
//! Those hold the request's address and the server's whole answer, which may repeat the keys. So
//! only the status and the name of the server's error are taken from an answer.

use std::error::Error as StdError;

use object_store::Error;

use super::settings::Settings;
use crate::remote::{Cause, Fault};

pub(super) fn explain(error: &Error, settings: &Settings) -> Fault {
    let root = root_of(error);
    let (status, code) = (status_in(&root), code_in(&root));
    let server = settings.server();
    let named = code.map_or(String::new(), |code| format!(" ({code})"));
    let (cause, problem) = match (error, status, code) {
        (Error::Precondition { .. }, ..) | (_, Some(412 | 416), _) => return Fault::changed(),
        (_, _, Some("NoSuchBucket")) => {
            (Cause::NoBucket, "there is no such bucket; check its name, or create it".to_owned())
        }
        (_, _, Some("NoSuchUpload")) => {
            (Cause::NoObject, "its upload is gone; check the bucket's lifecycle rules".to_owned())
        }
        (_, Some(404), _) => (Cause::NoObject, format!("{server} has no such object or bucket")),
        (_, Some(401 | 403), _) | (_, _, Some("ExpiredToken" | "InvalidToken")) => {
            let token = if settings.has("AWS_SESSION_TOKEN") { ", AWS_SESSION_TOKEN" } else { "" };
            let advice = format!(
                "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY{token} and the bucket's policy"
            );
            (Cause::Denied, format!("access is denied{named}; {advice}"))
        }
        _ if code == Some("AuthorizationHeaderMalformed") || root.contains("Received redirect") => {
            (Cause::Other, "the bucket is in another region; set AWS_REGION".to_owned())
        }
        // The answer to a HEAD has no words.
        (_, Some(400), None) => {
            (Cause::Other, format!("{server} answers 400; check AWS_REGION and AWS_SESSION_TOKEN"))
        }
        (_, Some(status), _) => (Cause::Other, format!("{server} answers {status}{named}")),
        (_, None, Some(code)) => (Cause::Other, format!("{server} answers {code}")),
        _ => (Cause::Other, unanswered(error, &root, settings)),
    };
    Fault::new(cause, problem)
}

fn unanswered(error: &Error, root: &str, settings: &Settings) -> String {
    const MOST_CHARACTERS: usize = 200;
    let root = settings.without_secrets(root);
    let root: String = root.lines().next().unwrap_or("").chars().take(MOST_CHARACTERS).collect();
    let server = settings.server();
    if matches!(error, Error::InvalidPath { .. }) {
        format!("a key with `//`, `.`, `..` or a control character cannot be used: {root}")
    } else if !chain(error).any(|cause| cause.is::<object_store::client::HttpError>()) {
        format!("{server} gives an answer that is of no use: {root}")
    } else if root.contains("InvalidContentType") {
        format!("{server} does not speak TLS; try `http://` in AWS_ENDPOINT_URL")
    } else if settings.asks_machine_for_keys() {
        format!(
            "no answer from {server}, or from the machine's metadata service for keys: {root}; \
             set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    } else {
        format!("no answer from {server}: {root}; check the network and AWS_ENDPOINT_URL")
    }
}

fn chain(error: &Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &(dyn StdError + 'static)), |&error| error.source())
}

/// The words of the innermost cause.
pub(super) fn root_of(error: &Error) -> String {
    chain(error).last().map(ToString::to_string).unwrap_or_default()
}

/// The client keeps the type that holds the status to itself.
fn status_in(text: &str) -> Option<u16> {
    text.split_once("status code: ")?.1.get(..3)?.parse().ok()
}

fn code_in(text: &str) -> Option<&str> {
    let (code, _) = text.split_once("<Code>")?.1.split_once("</Code>")?;
    (code.len() <= 64 && code.chars().all(|c| c.is_ascii_alphabetic())).then_some(code)
}
