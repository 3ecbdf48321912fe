use super::*;

fn upstream() -> Tree {
    let mut tree = Tree::default();
    tree.insert("src/a.rs", "one two two three");
    tree
}

fn edited(edits: &[Edit], major: u32, path: &str) -> String {
    apply(edits, &upstream(), Major(major))
        .unwrap()
        .text(path)
        .unwrap()
        .to_owned()
}

#[test]
fn edits_may_share_an_anchor_and_never_match_each_others_text() {
    let edits = [
        edit("a", "a.rs").after("one", " three"),
        edit("b", "a.rs").replace("one", "1"),
        edit("c", "a.rs").before("one", "<"),
        edit("d", "a.rs").after("one", "!"),
        edit("e", "a.rs").after("three", ">"),
    ];
    assert_eq!(edited(&edits, 30, "src/a.rs"), "<1 three! two two three>");
}

#[test]
fn an_edit_applies_only_to_its_majors() {
    let edits = [
        edit("old", "a.rs").until(29).after("three", " old"),
        edit("middle", "a.rs")
            .only(30..=30)
            .after("three", " middle"),
        edit("new", "a.rs").since(30).after("three", " new"),
    ];
    for (major, end) in [
        (29, "three old"),
        (30, "three middle new"),
        (31, "three new"),
    ] {
        assert_eq!(
            edited(&edits, major, "src/a.rs"),
            format!("one two two {end}")
        );
    }
}

#[test]
fn a_file_from_a_crlf_checkout_is_added_with_lf() {
    assert_eq!(
        edited(
            &[edit("glue", "b/c.rs").create("x\r\ny\r\n")],
            30,
            "src/b/c.rs"
        ),
        "x\ny\n"
    );
}

#[test]
fn the_error_names_every_failing_edit_and_no_other() {
    let edits = [
        edit("fine", "a.rs").replace("one two", ""),
        edit("gone", "a.rs").after("four", ""),
        edit("ambiguous", "a.rs").after("two", ""),
        edit("moved", "b.rs").after("one", ""),
        edit("taken", "a.rs").create(""),
        edit("inside", "a.rs").after("one", ""),
    ];
    let failures = apply(&edits, &upstream(), Major(30)).unwrap_err();
    assert_eq!(
        failures.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            r#""gone" in src/a.rs: "four" matches 0 times, not once"#,
            r#""ambiguous" in src/a.rs: "two" matches 2 times, not once"#,
            r#""moved" in src/b.rs: upstream has no such file"#,
            r#""taken" in src/a.rs: the file to create already exists"#,
            r#""inside" in src/a.rs: it lies in text that "fine" replaces"#,
        ]
    );
}
