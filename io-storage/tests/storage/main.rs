//! Tests that need no server.

#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "this is a test")]

#[path = "../support/contract.rs"]
mod contract;
mod local;
mod mock;
mod mock_stores;
mod origins;
mod portable;
#[expect(dead_code, reason = "the rest is for tests with a server")]
#[path = "../support/proxy.rs"]
mod proxy;
#[path = "../support/range.rs"]
mod range;
mod uploads;

use io_api::{ErrorKind, Precondition, Storage, Uri};
use io_storage::{LocalStorage, MemoryStorage, StorageRouter};

fn run_checks(storage: &dyn Storage, root: &Uri, checks: &[(&str, contract::Check)]) {
    for (name, check) in checks {
        println!("checking that {name}");
        check(storage, &root.join(name));
    }
}

fn check_contract(storage: &dyn Storage, root: &Uri) {
    run_checks(storage, root, contract::CHECKS);
    run_checks(storage, root, contract::UNRESTRICTED_NAME_CHECKS);
}

#[test]
fn memory_storage_satisfies_the_contract() {
    for root in ["memory://bucket", "/absolute", "relative"] {
        check_contract(&MemoryStorage::new(), &Uri::parse(root).unwrap());
    }
}

#[test]
fn local_storage_satisfies_the_contract() {
    for storage in [LocalStorage::new(), LocalStorage::without_sync()] {
        check_contract(&storage, &tempfile::tempdir().unwrap().path().into());
    }
}

#[test]
fn the_router_dispatches_by_scheme() {
    let memory = MemoryStorage::new();
    let router = StorageRouter::new().with("memory", memory.clone());
    let uri = Uri::parse("memory://bucket/file").unwrap();
    router.put(&uri, b"routed", Precondition::Always).unwrap();
    assert_eq!(memory.get(&uri).unwrap(), "routed");

    let unknown_scheme_result = router.get(&Uri::parse("hdfs://cluster/file").unwrap());
    assert!(
        contract::assert_fails(unknown_scheme_result, ErrorKind::Unsupported).contains("memory")
    );
}
