//! Which addresses a grant covers. Nothing here opens a socket.

use wasi::Wasi;

fn covers(grant: &str, address: &str) -> bool {
    let [grant, address] = [grant, address].map(|it| it.parse::<std::net::SocketAddr>().unwrap());
    let wasi = Wasi::builder().allow_connect(grant).build().unwrap();
    wasi::raw::network(&wasi).may_connect(address)
}

#[test]
fn a_grant_on_one_interface_holds_on_no_other() {
    assert!(covers("[fe80::1%2]:80", "[fe80::1%2]:80"));
    assert!(!covers("[fe80::1%2]:80", "[fe80::1%3]:80"));
    assert!(!covers("[fe80::1%2]:80", "[fe80::1]:80"));
    assert!(covers("[fe80::1]:80", "[fe80::1%3]:80"));
}

#[test]
fn a_wildcard_keeps_to_its_family_and_its_port() {
    assert!(covers("0.0.0.0:80", "127.0.0.1:80"));
    assert!(!covers("0.0.0.0:80", "127.0.0.1:81"));
    assert!(!covers("0.0.0.0:0", "[::1]:80"));
    assert!(covers("[::1]:0", "[::1]:81"));
}
