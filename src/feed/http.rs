//! One GET from a feed's web server: logins, extra headers, redirects, proxies and certificates.
//!
//! Redirects are followed here and not by ureq, which would take our headers to another host and
//! use one proxy for every scheme.

use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, Uri, header};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, ProxyProtocol};

use super::Access;
use crate::base::sys::input::read_text;
use crate::base::sys::{pattern, tls};

const MAX_REDIRECTS: usize = 10;
const MAX_HEADER_FILE_BYTES: u64 = 1 << 20;
/// Ends a download that trickles without ever stalling.
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(3600);

pub struct Client {
    /// Without the login.
    pub base: String,
    /// Secrets, for the feed's own host alone.
    headers: HeaderMap,
    timeout: Duration,
    /// For http and https. The certificates are read only when they are needed.
    agents: [OnceLock<Agent>; 2],
    /// Where the last numbered file turned out to be, without its name.
    mirror: Mutex<Option<String>>,
}

impl Client {
    /// No message repeats the URL or a header, since they may hold secrets.
    pub fn new(url: &str, access: &Access) -> Result<Client> {
        const REMEDY: &str =
            "the feed's address is no URL; in a password, write / as %2F, # as %23 and ? as %3F";
        let (scheme, rest) = url.split_once("://").context(REMEDY)?;
        let login_end = rest.split('/').next().and_then(|authority| authority.rfind('@'));
        let base = format!(
            "{}://{}",
            scheme.to_ascii_lowercase(),
            &rest[login_end.map_or(0, |end| end + 1)..]
        );
        let uri: Uri = base.parse().ok().context(REMEDY)?;
        ensure!(
            uri.authority().is_some_and(|whole| whole.port().is_some() || whole == whole.host()),
            REMEDY
        );

        let mut headers = HeaderMap::new();
        if let Some(login) = login_end.map(|end| &rest[..end]) {
            let mut pair: Vec<u8> = percent_decode_str(login).collect();
            pair.extend((!login.contains(':')).then_some(b':'));
            headers.insert(
                header::AUTHORIZATION,
                format!("Basic {}", BASE64_STANDARD.encode(pair)).try_into()?,
            );
        }
        for given in &access.headers {
            let Some(path) = given.strip_prefix('@') else {
                add_header(&mut headers, given).context("--header")?;
                continue;
            };
            let text = read_text(Path::new(path), MAX_HEADER_FILE_BYTES)?;
            for (number, line) in (1..).zip(text.lines().map(str::trim)) {
                if !line.is_empty() && !line.starts_with('#') {
                    add_header(&mut headers, line).with_context(|| format!("{path}:{number}"))?;
                }
            }
        }
        let timeout = Duration::from_secs(access.patience.timeout_seconds.into());
        Ok(Client { base, headers, timeout, agents: Default::default(), mirror: Mutex::default() })
    }

    /// The outer error is one that another attempt cannot mend.
    ///
    /// The planet's server redirects each file to a store. So a file is first sought where the last
    /// was, which halves the round trips. Any answer but the file itself is asked of the server again.
    pub fn get(
        &self,
        name: &str,
        more: &[(HeaderName, String)],
    ) -> Result<Result<Response<Body>, ureq::Error>> {
        let is_numbered = name.contains('/');
        let mirror =
            self.mirror.lock().ok().and_then(|mirror| mirror.clone()).filter(|_| is_numbered);
        if let Some(Ok((Ok(response), _))) =
            mirror.map(|mirror| self.follow(&format!("{mirror}{name}"), more))
            && matches!(response.status().as_u16(), 200 | 304 | 429 | 503)
        {
            return Ok(Ok(response));
        }
        let address = format!("{}/{name}", self.base);
        let (answer, last) = self.follow(&address, more)?;
        if let (true, Ok(response), Ok(mut mirror)) = (is_numbered, &answer, self.mirror.lock()) {
            let last = last.to_string();
            let is_found = response.status() == 200;
            *mirror =
                last.strip_suffix(name).filter(|_| is_found && last != address).map(String::from);
        }
        Ok(answer)
    }

    /// Gets a whole address, which may be on another host. Also returns where the redirects have led.
    pub fn follow(
        &self,
        address: &str,
        more: &[(HeaderName, String)],
    ) -> Result<(Result<Response<Body>, ureq::Error>, Uri)> {
        let home: Uri = self.base.parse()?;
        let mut uri: Uri = address.parse()?;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.agent(&uri)?.get(&uri).config().proxy(proxy_for(&uri)?).build();
            if may_see_secrets(&home, &uri) {
                for (name, value) in &self.headers {
                    request = request.header(name, value);
                }
            }
            for (name, value) in more {
                request = request.header(name, value);
            }
            let mut response = match request.call() {
                Ok(response) if response.status().is_redirection() && response.status() != 304 => {
                    response
                }
                other => return Ok((other, uri)),
            };
            // A connection is used again only once its answer is read.
            let _ = response.body_mut().with_config().limit(1 << 16).read_to_vec();
            let target =
                response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
            uri = target
                .and_then(|target| resolve(&uri, target))
                .context("a redirect leads nowhere; check the feed's address")?;
        }
        bail!(
            "more than {MAX_REDIRECTS} redirects, as to a login page; check the feed's address, and any --header in FETCH_FLAGS"
        )
    }

    fn agent(&self, uri: &Uri) -> Result<&Agent> {
        let is_tls = uri.scheme_str() == Some("https");
        let slot = &self.agents[usize::from(is_tls)];
        if let Some(agent) = slot.get() {
            return Ok(agent);
        }
        let roots = if is_tls { roots()? } else { RootCerts::WebPki };
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(tls::provider())
            .root_certs(roots);
        let config = Agent::config_builder()
            .user_agent(format!("osm-adiff/{} (osc-fetch)", crate::VERSION))
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(4 * super::CONNECTIONS)
            .max_idle_connections_per_host(super::CONNECTIONS)
            .timeout_resolve(Some(self.timeout))
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout))
            .timeout_per_write(Some(self.timeout))
            .timeout_global(Some(LONGEST_DOWNLOAD));
        Ok(slot.get_or_init(|| config.build().new_agent()))
    }
}

pub fn is_web(location: &str) -> bool {
    location
        .split_once("://")
        .is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_ascii_lowercase()))
}

/// With its port, and empty for a folder.
pub fn host_of(location: &str) -> String {
    let rest = location.split_once("://").filter(|_| is_web(location)).unwrap_or_default().1;
    let authority = rest.split('/').next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default().to_ascii_lowercase()
}

fn add_header(headers: &mut HeaderMap, line: &str) -> Result<()> {
    let parsed = line.split_once(':').and_then(|(name, value)| {
        Some((name.trim().parse::<HeaderName>().ok()?, value.trim().parse::<HeaderValue>().ok()?))
    });
    let (name, value) = parsed.context(
        "this is no header; write a name, a colon and a value, all within one pair of quotes",
    )?;
    headers.append(name, value);
    Ok(())
}

/// The same scheme, host and port, or the usual step from http to https.
fn may_see_secrets(home: &Uri, uri: &Uri) -> bool {
    let is_upgrade =
        uri.scheme_str() == Some("https") && home.port().is_none() && uri.port().is_none();
    home.authority() == uri.authority() && (home.scheme() == uri.scheme() || is_upgrade)
}

fn resolve(from: &Uri, target: &str) -> Option<Uri> {
    let base = fluent_uri::Iri::parse(from.to_string()).ok()?;
    let absolute =
        fluent_uri::IriRef::parse(target).ok()?.resolve_against(&base).ok()?.into_string();
    absolute.parse().ok().filter(|uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")))
}

/// The system's certificates, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`. Mozilla's serve on a
/// system without any.
fn roots() -> Result<RootCerts> {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty()
        && let Some(path) = std::env::var_os("SSL_CERT_FILE")
    {
        bail!(
            "SSL_CERT_FILE={}: holds no certificate; give a PEM file, or unset it",
            path.display()
        );
    }
    let certificates = found.certs.iter().map(|der| Certificate::from_der(der).to_owned());
    Ok(if found.certs.is_empty() { RootCerts::WebPki } else { certificates.into() })
}

/// An entry of `no_proxy` is a host with its subdomains, perhaps with a port or stars.
fn is_exempt(entry: &str, uri: &Uri) -> bool {
    let entry = entry.trim_start_matches("*.").trim_start_matches('.').to_ascii_lowercase();
    let host = uri.host().unwrap_or_default().to_ascii_lowercase();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    let names = [format!("{host}:{port}"), host.trim_matches(['[', ']']).to_owned(), host];
    !entry.is_empty()
        && names
            .iter()
            .any(|name| pattern::matches(&entry, name) || name.ends_with(&format!(".{entry}")))
}

fn proxy_for(uri: &Uri) -> Result<Option<Proxy>> {
    let exempt = ["no_proxy", "NO_PROXY"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|list| !list.trim().is_empty()));
    if exempt.is_some_and(|list| list.split([',', ' ', '\t']).any(|entry| is_exempt(entry, uri))) {
        return Ok(None);
    }
    let own = format!("{}_proxy", uri.scheme_str().unwrap_or_default());
    for name in [own.clone(), own.to_uppercase(), "all_proxy".into(), "ALL_PROXY".into()] {
        if let Some(value) = std::env::var(&name).ok().filter(|value| !value.is_empty()) {
            let is_http = |proxy: &Proxy| {
                matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
            };
            let proxy = Proxy::new(&value).ok().filter(is_http);
            return proxy
                .map(Some)
                .ok_or_else(|| anyhow!("{name} is no HTTP proxy; give one like http://host:3128"));
        }
    }
    Ok(None)
}
