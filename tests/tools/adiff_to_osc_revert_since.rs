//! A revert follows a thing through later edits, and does no harm to what others have made of it.

use crate::support::{LAYOUTS, RUN, Sandbox};

/// Nodes 1 to 7 lie 110 m apart along a street. Node 8 is north of node 3, and node 9 of node 4.
const NODES: &str = "n1 v1 @0.001,0; n2 v1 @0.002,0; n3 v1 @0.003,0; n4 v1 @0.004,0; n5 v1 @0.005,0; n6 v1 @0.006,0;
    n7 v1 @0.007,0; n8 v1 @0.003,0.001; n9 v1 @0.004,0.001;";
const STREET: &str = "w1 v1 [n1,n2,n3,n4,n5] R name=A;";
const ROUTE: &str = "w1 v1 [n1,n2] R; w2 v1 [n2,n3,n4,n5] R; w3 v1 [n5,n6] R;";

/// A map, changeset 10, later edits, the upload, and words of its conflicts. `R` stands for a road.
type Row<'a> = (&'a str, &'a str, &'a str, &'a str, &'a str);

fn folder(map: &str, edit: &str, later: &str, layout: &str) -> Sandbox {
    let full = |edits: &str| edits.replace(" R", " highway=road");
    let by = |edits: &str, who: &str| full(edits).replace(';', &format!(" {who};"));
    let sandbox = Sandbox::with_map(&full(&format!("{NODES} {map}")));
    sandbox.publish(999, 60, &by(edit, "c10 t50"));
    sandbox.publish(1000, 120, &by(later, "c11 t110"));
    sandbox.ok(&format!("{RUN} IMPORT_FLAGS={layout}"));
    sandbox
}

/// The upload in a few words, and the conflicts.
fn revert(sandbox: &Sandbox, options: &str) -> (String, String) {
    let line =
        format!("adiff-to-osc --revert w/db.osmx w/bucket-data/changesets/10.adiff {options}");
    let outcome = sandbox.run(&line);
    assert_eq!(outcome.code, i32::from(outcome.stdout.is_empty()), "{}", outcome.stderr);
    let mut sign = "";
    let words = |line: &str| {
        let values = Vec::from_iter(line.split('"').skip(1).step_by(2));
        match line.trim().trim_matches(['<', '>']).split(' ').next()? {
            "delete" => sign = "-",
            kind @ ("node" | "way" | "relation") => {
                return Some(format!("{sign}{}{}", &kind[..1], values[0]));
            }
            "nd" => return Some(values.concat()),
            "member" => return Some(values[1..].join(":").trim_end_matches(':').into()),
            "tag" => return Some(values.join("=").replace("highway=road", "R")),
            _ => {}
        }
        None
    };
    let conflicts = outcome.stderr.lines().filter(|line| line.contains("conflict: "));
    let upload = Vec::from_iter(outcome.stdout.lines().filter_map(words));
    (upload.join(" "), Vec::from_iter(conflicts).join("\n"))
}

fn check(rows: &[Row], options: &str) {
    for (map, edit, later, expected, words) in rows {
        for layout in [LAYOUTS[1], "--express"] {
            let (upload, conflicts) = revert(&folder(map, edit, later, layout), options);
            let context = format!("{edit} then {later} {layout}\n{conflicts}");
            assert_eq!(upload, *expected, "{context}");
            assert!(conflicts.contains(words), "{context}");
            assert_eq!(conflicts.is_empty(), words.is_empty(), "{context}");
        }
    }
}

#[test]
fn a_tag_goes_back_on_the_ground_that_had_it() {
    let rename = "w1 v2 [n1,n2,n3,n4,n5] R name=B;";
    let two = "w1 v1 [n1,n2,n3] R name=A; w2 v1 [n3,n4,n5] R name=A;";
    #[rustfmt::skip]
    check(&[
        (STREET, rename, "w1 v3 [n1,n2] R name=B; w2 v1 [n2,n3,n4,n5] R name=B;", "w1 1 2 R name=A w2 2 3 4 5 R name=A", ""),
        // A bridge between two new nodes.
        (STREET, rename, "n20 v1 @0.0022,0; n21 v1 @0.0026,0; w1 v3 [n1,n2,n20] R name=B; w2 v1 [n20,n21] R name=B bridge=yes; w3 v1 [n21,n3,n4,n5] R name=B;",
            "w1 1 2 20 R name=A w2 20 21 R name=A bridge=yes w3 21 3 4 5 R name=A", ""),
        (STREET, rename, "w1 v3 [n1,n2] R name=A; w2 v1 [n2,n3,n4,n5] R name=B;", "w2 2 3 4 5 R name=A", ""),
        (STREET, rename, "w1 v3 [n1,n2] R name=B; w2 v1 [n2,n3,n4,n5] R name=C;", "w1 1 2 R name=A", "changed since on way 2"),
        // Neither a side street nor a field's edge along it is a piece.
        (STREET, "w1 v2 [n1,n2,n3,n4,n5] R;", "w1 v3 [n1,n2,n3] R; w2 v1 [n3,n8] R; w3 v1 [n3,n4,n9,n8,n3] landuse=grass;", "w1 1 2 3 R name=A", ""),
        ("w1 v1 [n1,n2,n3] R name=A; w2 v1 [n3,n4,n5] R name=B;", "w1 v2 [n1,n2,n3] R name=B;", "w1 v3 [n1,n2,n3,n4,n5] R name=B; -w2 v2;", "", "way 1, which now runs over other ground"),
        ("w1 v1 [n1,n2,n3] R name=A; w2 v1 [n3,n4,n5] R name=B;", "w1 v2 [n1,n2,n3] R name=B;", "w2 v2 [n1,n2,n3,n4,n5] R name=B; -w1 v3;", "", "does not go back on way 2"),
        ("w1 v1 [n3,n4,n9] R name=A; w2 v1 [n9,n8,n3] R name=B;", "w1 v2 [n3,n4,n9] R name=B;", "w1 v3 [n3,n4,n9,n8,n3] R name=B; -w2 v2;", "", "other ground"),
        (two, "w1 v2 [n1,n2,n3] R name=B; w2 v2 [n3,n4,n5] R name=B;", "w1 v3 [n1,n2,n3,n4,n5] R name=B; -w2 v3;", "w1 1 2 3 4 5 R name=A", "way 2: has been deleted"),
        // It may as well have been joined to a new road.
        (STREET, rename, "n20 v1 @0.006,0.001; w1 v3 [n1,n2,n3,n4,n5,n20] R name=B;", "", "other ground"),
        ("w1 v1 [n3,n4,n9,n8,n3] place=islet;", "w1 v2 [n3,n4,n9,n8,n3];", "w1 v3 [n3,n4,n9]; w2 v1 [n9,n8,n3];", "", "only a part of its outline"),
        (STREET, "w2 v1 [n3,n8,n9] R;", "w2 v2 [n3,n8] R; w3 v1 [n8,n9] R; -w2 v3;", "", "now on way 3"),
        ("w1 v1 [n3,n4,n5,n9,n8,n3] building=yes;", "w1 v2 [n3,n4,n5,n9,n8,n3] building=hut;", "w1 v3 [n3,n4,n9,n8,n3] building=hut; w2 v1 [n4,n5,n9,n4] building=hut;",
            "w1 3 4 9 8 3 building=yes w2 4 5 9 4 building=yes", ""),
        ("w1 v1 [n3,n4,n9,n3] building=yes;", "w1 v2 [n3,n4,n9,n3] building=hut;", "w1 v3 [n3,n4,n9,n8,n3] building=hut;", "", "other ground"),
        // The changeset's own split has to stay.
        (STREET, "w1 v2 [n1,n2,n3] R name=B; w2 v1 [n3,n4,n5] R name=B;", "w2 v2 [n3,n4,n5] R name=B lit=yes;", "w1 1 2 3 R name=A w2 3 4 5 R name=A lit=yes", "way 2: has been edited"),
    ], "");
}

#[test]
fn what_depends_on_direction_goes_with_the_way_or_stays() {
    let (plain, back) = ("w1 v2 [n1,n2] R;", "w1 v2 [n2,n1] R;");
    #[rustfmt::skip]
    check(&[
        ("w1 v1 [n1,n2] R oneway=yes sidewalk=left cycleway:right=lane incline=5%;", plain, "w1 v3 [n2,n1] R;",
            "w1 2 1 R cycleway:left=lane incline=-5% oneway=-1 sidewalk=right", ""),
        ("w1 v1 [n1,n2] R;", "w1 v2 [n1,n2] R maxspeed:forward=5;", "w1 v3 [n2,n1] R maxspeed:backward=5;", "", "other direction"),
        ("w1 v1 [n1,n2] R oneway:conditional=yes@Mo turn:lanes=left;", plain, "w1 v3 [n2,n1] R;", "", "turn:lanes"),
        ("w1 v1 [n1,n2] waterway=stream;", "w1 v2 [n1,n2] name=A;", "w1 v3 [n2,n1] name=A;", "w1 2 1", "runs in the other direction"),
        ("w1 v1 [n1,n2] R oneway=yes;", "w1 v2 [n2,n1] R oneway=yes;", "", "w1 1 2 R oneway=yes", ""),
        ("w1 v1 [n1,n2] R oneway=yes;", "w1 v2 [n2,n1] R oneway=-1;", "", "w1 1 2 R oneway=yes", ""),
        ("w1 v1 [n1,n2] R oneway=yes;", "w1 v2 [n2,n1] R oneway=yes;", "w1 v3 [n2,n1] R oneway=-1;", "", "way 1"),
        ("w1 v1 [n1,n2] R;", back, "w1 v3 [n2,n1] R sidewalk=left;", "", "\"sidewalk\" would point the wrong way"),
        ("w1 v1 [n1,n2] R;", back, "r1 v1 [w1:forward] type=route;", "", "\"forward\" in relation 1"),
        ("w1 v1 [n1,n2] R;", back, "n2 v2 @0.002,0 direction=forward;", "", "of node 2"),
        ("w1 v1 [n1,n2] R; r1 v1 [w1:forward] type=route;", "r1 v2 [w1] type=route;", back, "r1 1:backward type=route", ""),
        ("n10 v1 @0,0 direction=forward; w1 v1 [n10,n2] R;", "n10 v2 @0,0;", "w1 v2 [n2,n10] R;", "", "way 1 may be reversed"),
    ], "");
}

#[test]
fn a_member_goes_back_as_its_pieces() {
    let split = "w2 v2 [n3,n4] R; w4 v1 [n2,n3] R; w5 v1 [n5,n4] R;";
    let route = |members: &str| format!("{ROUTE} r1 v1 [{members}] type=route;");
    let turn = format!("{ROUTE} r1 v1 [w2:from,n5:via,w3:to] type=restriction;");
    #[rustfmt::skip]
    check(&[
        (&route("w1,w2:forward,w3"), "r1 v2 [w1,w3] type=route;", split, "r1 1 4:forward 2:forward 5:backward 3 type=route", ""),
        (&route("w3,w2,w1"), "-r1 v2;", split, "r1 3 5 2 4 1 type=route", ""),
        (&route("w1"), "r1 v2 [w1,w2] type=route;", &format!("{split} r1 v3 [w1,w4,w2,w5] type=route;"), "r1 1 type=route", ""),
        (&route("w1,w2,w3"), "-r1 v2;", "w1 v2 [n1,n2,n3,n4,n5] R; -w2 v2;", "r1 1 3 type=route", ""),
        (&route("w1,w2"), "r1 v2 [w1] type=route;", "w2 v2 [n2,n3,n4,n5,n6] R; -w3 v2;", "", "member way 2 now runs over other ground"),
        (&turn, "-r1 v2;", split, "r1 5:from 5:via 3:to type=restriction", ""),
    ], "");
}

#[test]
fn what_would_be_worse_than_both_now_and_before_stays() {
    let halves = "w1 v2 [n1,n2,n3] R name=A; w2 v1 [n3,n4,n5] R name=A;";
    let ring = "w1 v1 [n8,n3,n4]; w2 v1 [n4,n9,n8]; r1 v1 [w1:outer,w2:outer] type=boundary;";
    let bend = "n20 v1 @0.0015,0; w1 v2 [n1,n20,n2,n3,n4,n5] R name=A;";
    #[rustfmt::skip]
    check(&[
        (&format!("{STREET} w9 v1 [n3,n8] R;"), halves, "r1 v1 [w1:from,n3:via,w9:to] type=restriction;", "", "relation 1 would break"),
        (STREET, halves, "r1 v1 [w1] type=route;", "", "relation 1 would gain ground"),
        ("w1 v1 [n1,n2] R; w2 v1 [n3,n4] R;", "w1 v2 [n1,n2,n3] R;", "r1 v1 [w1,w2] type=route;", "", "its ways form 2 pieces"),
        ("w1 v1 [n8,n3]; w2 v1 [n4,n9,n8];", "w1 v2 [n8,n3,n4];", "r1 v1 [w1:outer,w2:outer,w77:outer] type=boundary;", "", "2 loose ends"),
        // As it was before is not worse.
        (&ring.replace("n3,n4]", "n3]"), "w1 v2 [n8,n3,n4];", "", "w1 8 3", ""),
        ("w1 v1 [n1,n2] natural=coastline;", "w1 v2 [n1,n2,n3] natural=coastline;", "w2 v1 [n3,n4] natural=coastline;", "", "way 2 would be cut off"),
        ("w1 v1 [n3,n4,n9,n8,n3] a=b;", "n9 v2 @0.007,0.001;", "n8 v2 @0.005,0.001; n3 v2 @0.0025,0.0005;", "", "way 1 would cross itself"),
        (STREET, bend, "w2 v1 [n20,n8] R;", "", "way 2 would be cut off at node 20"),
        (STREET, "w2 v1 [n3,n8] R;", "w3 v1 [n8,n9] R;", "", "way 3 would be cut off at node 8"),
        (STREET, "w2 v1 [n3,n8] R; w3 v1 [n8,n9] R;", "w3 v2 [n8,n9] R name=C;", "", "way 3 would be cut off at node 8"),
        (STREET, "n3 v2 @0.003,0.01;", "n20 v1 @0.004,0.01; w2 v1 [n3,n20] R;", "", "way 2, which came later, would be pulled"),
        (STREET, "n3 v2 @0.003,0.01;", "w1 v2 [n1,n2] R name=A; w2 v1 [n2,n3,n4,n5] R name=A;", "n3", ""),
        // The road that it was attached to has only been split since.
        (STREET, "w2 v1 [n5,n9] R;", "w1 v2 [n1,n2] R name=A; w3 v1 [n2,n3,n4,n5] R name=A;", "-w2", ""),
    ], "");
}

#[test]
fn what_was_drawn_again_is_not_brought_back() {
    let house = "w1 v1 [n3,n4,n9,n8,n3] building=yes;";
    let gone = "-w1 v2; -n3 v2; -n4 v2; -n8 v2; -n9 v2;";
    let again = |lon: &str| {
        format!("n20 v1 @0.003{lon},0; n21 v1 @0.004{lon},0; n22 v1 @0.004{lon},0.001; n23 v1 @0.003{lon},0.001;
            w2 v1 [n20,n21,n22,n23,n20] building=house;")
    };
    let (shop, anew) =
        ("n10 v1 @0.0035,0.0005 shop=toys name=A;", "n20 v1 @0.0036,0.0005 shop=toys name=A;");
    #[rustfmt::skip]
    check(&[
        (house, gone, &again("1"), "", "way 2 has taken the place of way 1"),
        (&house.replace(";", " shop=toys name=A;"), gone, &again("1"), "", "way 2 has taken the place of way 1"),
        (house, gone, &again("9"), "n3 n4 n8 n9 w1 3 4 9 8 3 building=yes", ""),
        (shop, "-n10 v2;", anew, "", "node 20 has taken the place"),
        (shop, "n10 v2 @0.05,0.05 shop=toys name=A;", anew, "", "node 20 has taken the place"),
        (shop, "n10 v2 @0.0035,0.0005;", anew, "", "node 20 has taken the place"),
        (&format!("{shop} {house}"), "-n10 v2;", "w1 v2 [n3,n4,n9,n8,n3] building=yes shop=toys name=A;", "", "way 1 has taken the place"),
        // A double that was there before is no news.
        (&format!("{shop} {anew}"), "-n10 v2;", "", "n10 shop=toys name=A", ""),
        (&format!("{shop} {anew} n30 v1 @1,1 a=b;"), "-n10 v2;", "n20 v2 @0.0036,0.0005 shop=toys name=A a=b;", "n10 shop=toys name=A", ""),
        (&house.replace(";", " name=A;"), "n9 v2 @0.006,0.003;", "n20 v1 @0.0036,0.0005 building=hut name=A;", "n9", ""),
        (STREET, "-w1 v2;", "n20 v1 @0.001,0.00003; n21 v1 @0.003,0.00003; n22 v1 @0.005,0.00003; w2 v1 [n20,n21] R name=A; w3 v1 [n21,n22] R name=A;", "", "has taken the place of way 1"),
        (STREET, "w1 v2 [n1,n2,n3] R name=A;", "w2 v1 [n3,n4,n5] R name=A;", "", "way 2 has taken the place of way 1"),
    ], "");
}

#[test]
fn only_a_tag_or_only_the_geometry_goes_back() {
    let map = &format!("n10 v1 @0,0.002 shop=toys name=C; {STREET}");
    let mixed = "n2 v2 @0.002,0.0001; n20 v1 @0.0045,0.0001; w1 v2 [n1,n2,n3,n4,n20,n5] R name=B lit=yes; -n10 v2; n21 v1 @1,1 name=D;";
    let halves = "w1 v2 [n1,n2,n3] R name=B; w2 v1 [n3,n4,n5] R name=B;";
    let two = "w1 v1 [n1,n2,n3] R name=A; w2 v1 [n3,n4,n5] R name=B;";
    #[rustfmt::skip]
    check(&[
        (map, mixed, "", "w1 1 2 3 4 20 5 R name=A lit=yes", ""),
        (map, halves, "", "w1 1 2 3 R name=A w2 3 4 5 R name=A", ""),
        (two, "w1 v2 [n1,n2,n3,n4,n5] R name=B; -w2 v2;", "", "", "more than one value"),
    ], "--only-tag name");
    #[rustfmt::skip]
    check(&[
        (map, mixed, "", "n2 w1 1 2 3 4 5 R name=B lit=yes -n20", ""),
        (map, "n20 v1 @0.0045,0; w1 v2 [n1,n2,n3,n4,n20,n5] R name=A; w2 v1 [n20,n9] R;", "", "", "way 2 would be cut off"),
        ("w1 v1 [n1,n2] R oneway=yes;", "w1 v2 [n2,n1] R oneway=-1;", "", "", "way 1"),
    ], "--only-geometry");
    let sandbox = folder(map, mixed, "", "--packed");
    let all = "--only-tag name --only-tag lit --only-geometry";
    assert_eq!(revert(&sandbox, all).0, "n2 w1 1 2 3 4 5 R name=A -n20");
    let attached = "n20 v1 @0.0045,0; w1 v2 [n1,n2,n3,n4,n20,n5] R name=A; w2 v1 [n20,n9] R;";
    let said = folder(map, attached, "", "--packed")
        .run("adiff-to-osc --revert w/db.osmx w/bucket-data/changesets --only-geometry");
    assert!(
        said.stderr.ends_with("editor\n") && !said.stderr.contains("undone"),
        "{}",
        said.stderr
    );
    let line = "adiff-to-osc w/bucket-data/changesets/10.adiff";
    assert!(
        sandbox.ok(&format!("{line} --revert w/db.osmx {all} --josm")).contains("Partly revert")
    );
    sandbox.fails(&format!("{line} --revert w/db.osmx --only-tag nmae"), "edited in that way");
    sandbox.refuses(&format!("{line} --only-geometry"), 2, "need --revert");
}

#[test]
fn the_preview_is_the_adiff_that_the_upload_makes() {
    let edit = "n2 v2 @0.002,0.0005; w1 v2 [n1,n2,n3,n4,n5] R name=B; n20 v1 @1,1 a=b; -n10 v2;";
    let map = format!("n10 v1 @0,0.002 shop=toys; {STREET} r1 v1 [w1] type=route;");
    let sandbox =
        folder(&map, edit, "w1 v3 [n1,n2,n3] R name=B; w2 v1 [n3,n4,n5] R name=B;", "--packed");
    let line = "adiff-to-osc --revert w/db.osmx w/bucket-data/changesets/10.adiff";
    let shown = sandbox.ok(&format!("{line} --preview > preview; adiff-show preview"));
    assert_eq!(shown.matches("~ name = B → A").count(), 2, "{shown}");
    let again = sandbox.ok("adiff-to-osc preview | augment w/db.osmx | adiff-show");
    assert_eq!(shown, again);
    let uploaded = sandbox.ok("adiff-to-osc preview | grep -cE '<(node|way|relation) '");
    assert_eq!(uploaded, sandbox.ok(&format!("{line} | grep -cE '<(node|way|relation) '")));
    sandbox.refuses(&format!("{line} --preview --josm"), 2, "leave out --josm");
}

#[test]
fn a_long_chain_of_vetoes_ends() {
    let link = |id: u32| format!("n{id} v1 @0.005,0.{id:04}; w{id} v1 [n{},n{id}] R;", id - 1);
    let chain = String::from_iter((21..200).map(link)) + "n20 v1 @0.005,0.002; w20 v1 [n5,n20] R;";
    let sandbox = folder(STREET, &chain, "w199 v2 [n198,n199] R name=C;", "--packed");
    assert_eq!(revert(&sandbox, "").0, "");
}

#[test]
fn several_changesets_do_not_end_in_a_state_from_between_them() {
    let sandbox = Sandbox::with_map(&format!("{NODES} n10 v1 @0.0015,0; w1 v1 [n1,n10,n2,n3,n4]"));
    sandbox.publish(
        999,
        60,
        "w1 v2 c10 t10 [n1,n2,n3]; -n10 v2 c10 t10; w1 v3 c11 t20 [n1,n2,n3,n4]",
    );
    // This keeps the older changeset from being undone.
    sandbox.publish(1000, 120, "n20 v1 c12 t70 @0.0016,0; w1 v4 c12 t70 [n1,n20,n2,n3,n4]");
    let line = "cd w/bucket-data/changesets; adiff-to-osc --revert ../../db.osmx 10.adiff 11.adiff";
    sandbox.fails(&format!("{RUN}; {line}"), "fewer ways would run from node 3 to node 4");
}

#[test]
fn a_thing_that_was_deleted_twice_comes_back_once() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0 shop=toys; n2 v1 @0.00001,0 shop=toys");
    sandbox.publish(
        999,
        60,
        "-n1 v2 c10 t10; n3 v1 c11 t20 @0,0.00001 shop=toys; -n2 v2 c12 t30; -n3 v2 c12 t30",
    );
    let line = "cd w/bucket-data/changesets; adiff-to-osc --revert ../../db.osmx 10.adiff 12.adiff";
    let upload = sandbox.ok(&format!("{RUN}; {line} | grep -o 'node id=.[0-9]*' | xargs -0"));
    assert_eq!(upload.trim(), "node id=\"1\nnode id=\"2");
}
