//! `tenon demo`.

use crate::support::*;

#[test]
fn the_demo_tracks_the_order_and_leaves_the_home_alone() {
    let machine = Machine::new();
    let ran = machine.run(&["demo"]).ok();
    assert!(
        ran.out.contains("Order OD20240530001 is in transit"),
        "{ran:?}"
    );
    for shown in [
        r#""unmatched":["XYZ-1"]"#,
        r#"products.xlsx","rows":3"#,
        r#"{"old":69.9,"new":64.5}"#,
    ] {
        assert!(ran.out.contains(shown), "{shown} in {ran:?}");
    }
    assert!(!machine.home().exists());
}
