//! Credentials for Azure Blob Storage.

use io_api::{Error, Result};
use opendal::HttpTransporter;
use reqsign_azure_storage::{DefaultCredentialProvider, RequestSigner, StaticCredentialProvider};
use reqsign_core::{ProvideCredentialChain, Signer};

use super::signing::{RedactedProvider, create_context, sign_requests};
use crate::object::settings::Options;

/// Creates a transport that signs with the SAS token or account key in `options`, or else with the
/// default credential chain.
pub(in crate::object) fn create_transport(options: &mut Options) -> Result<HttpTransporter> {
    let mut chain = ProvideCredentialChain::new();
    if let Some(token) = options.remove("sas_token").filter(|token| !token.is_empty()) {
        // A token that is copied from a URL often includes the `?`.
        let provider = StaticCredentialProvider::new_sas_token(token.trim_start_matches('?'));
        chain = chain.push(RedactedProvider(provider));
    }
    if let Some(key) = options.get("account_key") {
        let account = find_account_name(options)
            .ok_or_else(|| Error::invalid_request("give account_name with account_key"))?;
        chain =
            chain.push(RedactedProvider(StaticCredentialProvider::new_shared_key(account, key)));
    }
    if chain.is_empty() {
        chain = chain.push(DefaultCredentialProvider::new());
    }
    sign_requests(options, Signer::new(create_context()?, chain, RequestSigner::new()))
}

/// The `account_name` option, or else the account in an endpoint on one of Azure's own hosts.
fn find_account_name(options: &Options) -> Option<&str> {
    if let Some(name) = options.get("account_name").filter(|name| !name.is_empty()) {
        return Some(name);
    }
    let (scheme_and_account, _) = options.get("endpoint")?.split_once(".blob.core.")?;
    scheme_and_account.rsplit('/').next()
}
