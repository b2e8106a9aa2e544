//! npm's settings: registries, credentials, certificates and proxies.

use serde_json::json;

use super::server::{AUTHORITY, IDENTITY, found, integrity, redirect, reply};
use super::*;

/// Downloads `name` afresh.
fn inspecting(variables: &str, name: &str) -> String {
    format!(
        "cargo wasm-native clean -q --downloads; {variables} {ONLINE} -v inspect npm:{name}@1.0.0"
    )
}

/// The `Authorization` header of each request since the last call.
fn credentials(server: &Server) -> Vec<String> {
    let header = |head: &String| {
        let value = head
            .lines()
            .find_map(|it| it.strip_prefix("authorization: "));
        value.unwrap_or("none").to_owned()
    };
    server.requests().iter().map(header).collect()
}

pub fn the_nearest_setting_chooses_the_registry() {
    let (scratch, global) = start();
    let [user, project, scoped, variable] = [Security::Plain; 4].map(Server::start);
    for server in [&global, &user, &project, &scoped, &variable] {
        server.publish("thing", "1.0.0", &answering_package(1));
        server.publish("@team/thing", "1.0.0", &answering_package(1));
    }
    let asks = |server: &Server, variables: &str, name| {
        scratch.succeeds(&format!("cd src; {}", inspecting(variables, name)));
        assert_eq!(server.requests().len(), 2);
    };
    asks(&global, "", "thing");
    scratch.write(
        "../user.npmrc",
        format!(
            "registry = {}/ ; ours\n@team:registry={}",
            user.url, scoped.url
        ),
    );
    asks(&user, "", "thing");
    scratch.write(".npmrc", "\u{feff}registry=\"${MIRROR}\"\r\n");
    asks(&project, &format!("MIRROR={}", project.url), "thing");
    scratch.fails(
        &inspecting("", "thing"),
        "`registry` in `.npmrc` uses the variable `MIRROR`",
    );
    let chosen = format!("NPM_CONFIG_REGISTRY={}", variable.url);
    asks(&variable, &chosen, "thing");
    asks(&scoped, &chosen, "@team/thing");
}

pub fn a_token_reaches_only_its_own_host() {
    let (scratch, registry) = start();
    let other = Server::start(Security::Plain);
    let tarball = answering_package(1);
    let path = registry.publish("thing", "1.0.0", &tarball);
    other.serve("/blob", [found(&tarball)]);
    let blob = format!("{}/blob", other.url);
    let own = registry.address();
    let (token, fetch) = ("Bearer s3cret", inspecting("TOKEN=s3cret", "thing"));

    for (settings, expected) in [
        (format!("{own}/:_auth=dTpw"), "Basic dTpw"),
        (
            format!("{own}/:username=u\n{own}/:_password=cA=="),
            "Basic dTpw",
        ),
        (format!("registry=http://u:%70@{}", &own[2..]), "Basic dTpw"),
        (format!("{own}/:_authToken=${{TOKEN}}"), token),
    ] {
        scratch.write(".npmrc", settings);
        scratch.succeeds(&fetch).omits("s3cret");
        assert_eq!(credentials(&registry), [expected; 2]);
    }

    registry.serve(&path, [redirect("/moved")]);
    registry.serve("/moved", [redirect(&blob)]);
    scratch.succeeds(&fetch);
    assert_eq!(credentials(&registry), [token; 3]);
    assert_eq!(credentials(&other), ["none"]);

    registry.list(
        "thing",
        "1.0.0",
        json!({ "tarball": blob, "integrity": integrity(&tarball) }),
    );
    scratch.succeeds(&fetch);
    assert_eq!(credentials(&registry), [token]);
    assert_eq!(credentials(&other), ["none"]);

    scratch.write(
        "../user.npmrc",
        format!("{}/:_authToken=its-own", other.address()),
    );
    scratch.succeeds(&fetch);
    assert_eq!(credentials(&other), ["Bearer its-own"]);
    // A `url` is no business of a registry's.
    scratch.succeeds(&format!("{ONLINE} inspect {blob}"));
    assert_eq!(credentials(&other), ["none"]);
}

pub fn no_message_shows_a_secret() {
    let (scratch, registry) = start();
    let own = registry.address();
    let echo = b"your token s3cret has expired";
    registry.serve(
        "/thing",
        [reply("401 s3cret", "WWW-Authenticate: s3cret\r\n", echo)],
    );
    registry.serve("/s3cret/thing", [found(echo)]);
    registry.serve("/away/thing", [redirect("/nowhere?token=s3cret")]);
    for (settings, complaint) in [
        (String::new(), "put a token for that host in `.npmrc`"),
        (format!("{own}/:_authToken=s3cret"), "were refused"),
        (
            format!("{own}/:_authToken=\"s3cret\\n\""),
            "a character that HTTP forbids",
        ),
        (
            format!("{own}/:username=u\n{own}/:_password=s3cret!"),
            "is not base64",
        ),
        (
            format!("registry=http://u:s3cret@{}", &own[2..]),
            "answers 401",
        ),
        (
            format!("registry=http:{own}/s3cret/"),
            "other than a registry's JSON",
        ),
        (format!("registry=http:{own}/away"), "answers 404"),
        (
            format!("registry=u:s3cret {own}"),
            "is not an HTTP or HTTPS URL",
        ),
        (
            format!("proxy=http://u:s3cret@{}", &own[2..]),
            "cannot download",
        ),
        (
            format!("proxy=gopher://u:s3cret@{}", &own[2..]),
            "the proxy's address",
        ),
    ] {
        scratch.write(".npmrc", settings);
        let command = inspecting("", "thing") + " --message-format json";
        let outcome = scratch.fails(&command, complaint);
        outcome.omits("s3cret");
        assert!(!outcome.stdout.contains("s3cret"));
    }
}

pub fn certificates_are_checked_and_presented() {
    let (scratch, plain) = start();
    let [secure, mutual] = [Security::Tls, Security::MutualTls].map(Server::start);
    let tarball = answering_package(1);
    let path = secure.publish("thing", "1.0.0", &tarball);
    mutual.publish("thing", "1.0.0", &tarball);
    scratch.write("authority.pem", AUTHORITY);
    scratch.write("me.pem", IDENTITY);
    let set = |server: &Server, rest: &str| {
        scratch.write(".npmrc", format!("registry={}\n{rest}", server.url))
    };
    let fetch = inspecting("", "thing");

    set(&secure, "");
    scratch
        .fails(&fetch, "the secure connection")
        .says("`cafile`");
    scratch.succeeds(&inspecting("NODE_EXTRA_CA_CERTS=authority.pem", "thing"));
    scratch.succeeds(&inspecting("CARGO_HTTP_CAINFO=authority.pem", "thing"));
    for settings in [
        &format!("ca[]={AUTHORITY:?}"),
        "strict-ssl=false",
        "cafile=authority.pem",
    ] {
        set(&secure, settings);
        scratch.succeeds(&fetch);
    }

    // Nothing that is meant for HTTPS leaves it.
    let token = format!("{}/:_authToken=s3cret", plain.address());
    scratch.write("../user.npmrc", token);
    plain.serve("/blob", [found(&tarball)]);
    let blob = format!("{}/blob", plain.url);
    secure.serve(&path, [redirect(&blob)]);
    scratch.fails(&fetch, "redirects to an address without HTTPS");
    secure.list(
        "thing",
        "1.0.0",
        json!({ "tarball": blob, "integrity": integrity(&tarball) }),
    );
    scratch.succeeds(&fetch);
    assert_eq!(credentials(&plain), ["none"]);

    set(&secure, "cafile=Cargo.toml");
    scratch.fails(&fetch, "`cafile` in `.npmrc` holds no certificate");
    set(&mutual, "cafile=authority.pem");
    scratch.fails(&fetch, "cannot download");
    let own = mutual.address();
    let identity =
        |file| format!("cafile=authority.pem\n{own}/:certfile={file}\n{own}/:keyfile=me.pem");
    set(&mutual, &identity("me.pem"));
    scratch.succeeds(&fetch);
    set(&mutual, &identity("authority.pem"));
    scratch.fails(&fetch, "is not the key of its `certfile`");
}

pub fn a_proxy_carries_requests_without_seeing_the_token() {
    let (scratch, proxy) = start();
    let registry = Server::start(Security::Tls);
    registry.publish("thing", "1.0.0", &answering_package(1));
    scratch.write("authority.pem", AUTHORITY);
    let (url, own) = (&registry.url, registry.address());
    scratch.write(
        ".npmrc",
        format!("registry={url}\ncafile=authority.pem\n{own}/:_authToken=s3cret"),
    );
    let through = &proxy.url;
    for (variables, requests) in [
        (format!("npm_config_https_proxy={through}"), 2),
        (format!("npm_config_proxy={through}"), 2),
        (format!("CARGO_HTTP_PROXY={through}"), 2),
        (format!("HTTPS_PROXY={through}"), 2),
        (format!("npm_config_proxy={through} NO_PROXY=127.0.0.1"), 0),
        (
            format!("npm_config_proxy={through} npm_config_noproxy='*'"),
            0,
        ),
    ] {
        scratch.succeeds(&inspecting(&variables, "thing"));
        let seen = proxy.requests();
        assert_eq!(seen.len(), requests, "{variables}");
        assert!(!seen.concat().contains("s3cret"));
        assert_eq!(credentials(&registry), ["Bearer s3cret"; 2]);
    }
}
