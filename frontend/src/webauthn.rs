//! Makes a passkey, and has one sign a statement.
//!
//! Safari shows its prompt only during a click. So each function asks the browser before it returns, and its future
//! only waits for the answer.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use js_sys::{ArrayBuffer, Promise, Uint8Array};
use leptos::prelude::{location, window};
use tower_shared::{
    approvers::Approver,
    lifecycle::TOUCH_SECONDS,
    person::Person,
    statement::{Assertion, SignedStatement, Statement},
};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AuthenticatorAssertionResponse, AuthenticatorAttestationResponse, AuthenticatorSelectionCriteria,
    CredentialCreationOptions, CredentialRequestOptions, DomException, PublicKeyCredential,
    PublicKeyCredentialCreationOptions, PublicKeyCredentialDescriptor, PublicKeyCredentialParameters,
    PublicKeyCredentialRequestOptions, PublicKeyCredentialRpEntity, PublicKeyCredentialType::PublicKey,
    PublicKeyCredentialUserEntity, UserVerificationRequirement::Required,
};

use crate::api::Failure;

/// COSE's number for ECDSA on P-256 with SHA-256.
const ES256: i32 = -7;

pub fn origin() -> String {
    location().origin().unwrap_or_default()
}

/// Gives the new passkey's credential id and public key, each in base64url.
pub fn create(person: &Person) -> impl Future<Output = Result<(String, String), Failure>> + use<> {
    let asked = ask_to_create(person);
    async move {
        let credential = answer(asked, "No passkey was made: it was cancelled, or took too long.").await?;
        let response: AuthenticatorAttestationResponse = credential.response().unchecked_into();
        let key = response.get_public_key().ok().flatten();
        let key = key.ok_or_else(|| failure("This browser does not show the passkey's public key. Use another."))?;
        Ok((encode(&credential.raw_id()), encode(&key)))
    }
}

fn ask_to_create(person: &Person) -> Result<Promise, JsValue> {
    // With one id for the account, a new passkey would replace a listed one on the same device.
    let mut id = [0; 32];
    window().crypto()?.get_random_values_with_u8_array(&mut id)?;
    let id = Uint8Array::from(&id[..]);
    let user = PublicKeyCredentialUserEntity::new(person.email.as_ref().unwrap_or(&person.name), &person.name, &id);
    let algorithms = js_sys::Array::of1(&PublicKeyCredentialParameters::new(ES256, PublicKey));
    // Nobody checks the attestation, so any challenge serves. The pull request is what vouches for the key.
    let options =
        PublicKeyCredentialCreationOptions::new(&id, &algorithms, &PublicKeyCredentialRpEntity::new("Tower"), &user);
    let selection = AuthenticatorSelectionCriteria::new();
    selection.set_user_verification(Required);
    selection.set_resident_key("preferred");
    options.set_authenticator_selection(&selection);
    let request = CredentialCreationOptions::new();
    request.set_public_key(&options);
    window().navigator().credentials().create_with_options(&request)
}

/// Signs with whichever of these passkeys the person has at hand.
pub fn sign(statement: Statement, passkeys: Vec<Approver>) -> impl Future<Output = Result<SignedStatement, Failure>> {
    let asked = ask_to_sign(&statement, &passkeys);
    async move {
        let cancelled = "Nothing was signed or sent: it was cancelled, or your listed passkey is not on this device.";
        let credential = answer(asked, cancelled).await?;
        let (id, response) = (encode(&credential.raw_id()), credential.response());
        let used = passkeys.iter().find(|one| one.credential_id == id).ok_or_else(|| failure(cancelled))?;
        let response: AuthenticatorAssertionResponse = response.unchecked_into();
        let assertion = Assertion {
            authenticator_data: encode(&response.authenticator_data()),
            client_data: encode(&response.client_data_json()),
            signature: encode(&response.signature()),
        };
        Ok(SignedStatement { statement, passkey: used.passkey(), assertion })
    }
}

fn ask_to_sign(statement: &Statement, passkeys: &[Approver]) -> Result<Promise, JsValue> {
    let ids = passkeys.iter().filter_map(|one| URL_SAFE_NO_PAD.decode(&one.credential_id).ok());
    let allowed: js_sys::Array =
        ids.map(|id| PublicKeyCredentialDescriptor::new(&Uint8Array::from(&id[..]), PublicKey)).collect();
    let options = PublicKeyCredentialRequestOptions::new(&Uint8Array::from(&statement.challenge()[..]));
    options.set_allow_credentials(&allowed);
    options.set_user_verification(Required);
    options.set_timeout(TOUCH_SECONDS * 1000);
    let request = CredentialRequestOptions::new();
    request.set_public_key(&options);
    window().navigator().credentials().get_with_options(&request)
}

/// For privacy, a browser gives one error for a prompt that was dismissed, timed out or found no passkey.
async fn answer(asked: Result<Promise, JsValue>, not_allowed: &str) -> Result<PublicKeyCredential, Failure> {
    let answered = async { JsFuture::from(asked?).await }.await;
    answered.map(JsCast::unchecked_into).map_err(|error| match error.dyn_ref::<DomException>() {
        Some(error) if error.name() == "NotAllowedError" => failure(not_allowed),
        Some(error) if error.name() == "SecurityError" => {
            failure("A passkey needs Tower to have a host name, not an IP address.")
        }
        Some(error) => failure(&format!("The passkey did not work: {}", error.message())),
        None => failure(
            "This browser offers no passkeys here. They need https, and a full browser rather than an app's own.",
        ),
    })
}

fn encode(bytes: &ArrayBuffer) -> String {
    URL_SAFE_NO_PAD.encode(Uint8Array::new(bytes).to_vec())
}

/// Like a field that is refused before sending, it means that the gateway has heard nothing.
fn failure(detail: &str) -> Failure {
    Failure { detail: detail.into(), field: Some("signature".into()), ..Failure::default() }
}
