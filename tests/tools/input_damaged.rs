//! Damaged input is refused with its place; ordinary input reads the same as clean.

use crate::support::{Sandbox, gzip, town};

const NODE: &str =
    r#"<node id="1" version="2" changeset="5" lat="1.5" lon="2"><tag k="a" v="b"/></node>"#;

fn change(content: &str) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<osmChange version=\"0.6\">\n<modify>\n{content}\n</modify>\n</osmChange>\n"
    )
}

#[test]
fn damaged_change_files_leave_the_database_as_it_was() {
    let (sandbox, clean) = (town(), change(NODE));
    let before = std::fs::read(sandbox.path("db")).unwrap();
    let cases: [(Vec<u8>, &str); 11] = [
        (gzip(&clean)[..60].into(), "gzip data is damaged or cut short"),
        (gzip(&clean).split_last().unwrap().1.into(), "gzip data is damaged or cut short"),
        (clean.replace("</osmChange>\n", "").into(), "osc:6: the file ends before"),
        (Vec::new(), "osc:1: the input is empty"),
        ("<html/>".into(), "the root element is <html>"),
        (clean.replace("id=\"1\"", "id=\"x\"").into(), "osc:4: id \"x\""),
        (clean.replace("id=\"1\"", "id=\"-1\"").into(), "upload the edit"),
        (clean.replace("<node", "node").into(), "text stands where"),
        (clean.repeat(2).into(), "a second document"),
        (format!("<!DOCTYPE a [<!ENTITY b \"c\">]>{clean}").into(), "DOCTYPE"),
        (clean.bytes().map(|byte| if byte == b'b' { 0xe9 } else { byte }).collect(), "UTF-8"),
    ];
    for (bytes, words) in cases {
        sandbox.write("osc", bytes);
        sandbox.refuses("augment db osc", 1, words);
        sandbox.refuses("osmx-apply db osc 999 2024-05-02", 1, words);
    }
    assert!(before == std::fs::read(sandbox.path("db")).unwrap());
}

#[test]
fn ordinary_spellings_give_the_same_adiff() {
    let (sandbox, clean) = (town(), change(NODE));
    sandbox.write("clean", &clean);
    let spellings: [Vec<u8>; 8] = [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('"', "'").into(),
        clean
            .replace("id=\"1\" version=\"2\"", "version = \"2\"\n\tid=\"1\" visible=\"true\"")
            .into(),
        clean.replace("<tag", "<!-- <way> --><bbox a=\"1\"/><tag").into(),
        clean
            .replace("<modify>", "<bounds minlat=\"1\"/><delete if-unused=\"true\"/><modify>")
            .into(),
        clean.replace("1.5", "15e-1").replace("\"b\"", "\"&#98;\"").into(),
        [gzip(&clean[..70]), gzip(&clean[70..])].concat(),
    ];
    for bytes in spellings {
        sandbox.write("a file", bytes);
        assert_eq!(sandbox.ok("augment db 'a file'"), sandbox.ok("augment db clean"));
    }
}

#[test]
fn an_odd_value_costs_that_value_and_a_warning_in_every_tool() {
    let way = r#"<way id="7" version="1" changeset="5"><nd ref="-4"/><nd ref="2"/></way>"#;
    let relation =
        r#"<relation id="7" version="1" changeset="5"><member type="way" ref="x"/></relation>"#;
    let long = format!("v=\"{}\"", "c".repeat(300_000));
    let cut = format!("modify n1: v1@0,0 -> v2@2,1.5 a={}", "c".repeat(256 << 10));
    for (odd, action) in [
        (NODE.replace("1.5", "91"), "modify n1: v1@0,0 -> v2 a=b"),
        (NODE.replace("1.5", "1,5"), "modify n1: v1@0,0 -> v2 a=b"),
        (NODE.replace(" lat=\"1.5\" lon=\"2\"", ""), "modify n1: v1@0,0 -> v2 a=b"),
        (
            NODE.replace("lat", "timestamp=\"1969-01-01T00:00:00Z\" lat"),
            "modify n1: v1@0,0 -> v2@2,1.5 a=b",
        ),
        (NODE.replace("lat", "uid=\"9999999999\" lat"), "modify n1: v1@0,0 -> v2@2,1.5 a=b"),
        (
            NODE.replace("\"b", "\"&#0;&#xD800;&#1;\u{2}b"),
            "modify n1: v1@0,0 -> v2@2,1.5 a=\u{fffd}\u{fffd}\u{fffd}\u{fffd}b",
        ),
        (NODE.replace("v=\"b\"", &long), &cut),
        (way.into(), "create w7: v1 n2@1,0"),
        (relation.into(), "create r7: v1"),
    ] {
        let sandbox = town();
        sandbox.write("osc", change(&odd));
        sandbox.write("osm", format!("<osm version=\"0.6\">\n\n\n{odd}</osm>"));
        assert_eq!(
            sandbox.actions(
                "augment db osc --by changeset | split-adiff out >&2; merge-adiffs out/5.adiff"
            )[0],
            action
        );
        for line in [
            "augment db osc",
            "osmx-apply db osc 999 2024-05-02; osmx-export db csv --untagged",
            "osmx-import osm new",
            "osh-replay osm cut --from 2030; osmx-import cut/base.osm.pbf cut/db",
            "osm-aggregate osm --reduce sum:length",
        ] {
            let outcome = sandbox.run(line);
            assert!(
                outcome.code == 0 && outcome.stderr.contains(":4: warning: "),
                "{line}: {}",
                outcome.stderr
            );
        }
        sandbox.ok("adiff-geojson out/5.adiff; adiff-svg out/5.adiff; adiff-to-osc out/5.adiff | osc-changesets");
    }
}

#[test]
fn a_side_of_too_many_points_goes_without_its_members_geometry() {
    let sandbox = Sandbox::with_map(&format!("n1 v1 @0,0; w1 v1 [{}]", ["n1"; 2000].join(",")));
    sandbox.osc("osc", &format!("r1 v1 c1 [{}]", ["w1"; 2501].join(",")));
    let log = sandbox.run("augment db osc --by changeset | split-adiff out").stderr;
    assert!(log.contains("relation 1: warning: past 5000000 points"), "{log}");
    assert_eq!(
        sandbox.actions("cat out/1.adiff"),
        [format!("create r1: v1{}", " +w1".repeat(2501))]
    );
}

#[test]
fn text_survives_the_database_split_and_merge() {
    let sandbox = town();
    let text = "a&#10;b&#9;c&#13;&lt;&amp;&quot;'😀";
    sandbox.write(
        "osc",
        change(&NODE.replace("v=\"b\"/>", &format!("v=\"{text}\"/><tag k=\"a\" v=\"again\"/>"))),
    );
    sandbox.osc("next", "-n1 v3 c6");
    sandbox
        .ok("osmx-apply db osc 999 2024-05-02; augment db next --by changeset | split-adiff out");
    assert_eq!(
        sandbox.actions("merge-adiffs out/6.adiff")[0],
        "delete n1: v2@2,1.5 a=a\nb\tc\r<&\"'😀 a=again -> v3 gone"
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = Sandbox::with_map("");
    let opening = gzip("<osmChange><modify>");
    let bomb = |unit: &str| {
        [opening.clone(), gzip(unit.repeat((8 << 20) / unit.len())).repeat(100)].concat()
    };
    for (bytes, words) in [
        (bomb(" "), "limit of 4 MiB"),
        (bomb(&format!("{NODE}{}", " ".repeat(1 << 20))), "gzip bomb"),
        (
            change(&format!(
                "<way id=\"1\" version=\"1\">{}</way>",
                "<nd ref=\"1\"/>".repeat(1_000_001)
            ))
            .into(),
            "limit of 1000000",
        ),
        (format!("<osmChange><note>{}", "<a>".repeat(100)).into(), "nest deeper"),
    ] {
        sandbox.write("osc", bytes);
        sandbox.refuses("augment db osc", 1, words);
    }
}

#[test]
fn a_damaged_pbf_is_refused_with_its_offset() {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let blob = |kind: &str, content: &[u8]| {
        let raw = field(1, content);
        let head = [field(1, kind.as_bytes()), vec![0x18, raw.len() as u8]].concat();
        [vec![0, 0, 0, head.len() as u8], head, raw].concat()
    };
    let pbf = |member_type: u8| {
        let relation =
            [vec![0x08, 1], field(8, &[0]), field(9, &[2]), field(10, &[member_type])].concat();
        let block = [field(1, &field(1, b"")), field(2, &field(4, &relation))].concat();
        [blob("OSMHeader", &field(4, b"DenseNodes")), blob("OSMData", &block)].concat()
    };
    let sandbox = Sandbox::new();
    for (bytes, words) in [
        (pbf(33), "block at byte 31: an element is damaged"),
        (pbf(1)[..50].to_vec(), "block at byte 31: damaged or cut short"),
        ([pbf(1), vec![0, 0]].concat(), "cut short"),
    ] {
        sandbox.write("pbf", bytes);
        sandbox.refuses("osmx-import pbf db", 1, words);
    }
    sandbox.write("pbf", pbf(1));
    assert!(
        sandbox
            .ok("osmx-import pbf db; osmx-query db relation 1")
            .contains("type=\"way\" ref=\"1\"")
    );
}
