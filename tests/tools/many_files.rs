//! Many adiffs at once: they are read on all cores, and nothing shows it.

use crate::support::Sandbox;

const READERS: [&str; 10] = [
    "adiff-filter --filter a=b",
    "adiff-filter --filter a=b --whole",
    "adiff-filter --filter a=b --list",
    "adiff-show",
    "adiff-summary",
    "adiff-geojson",
    "adiff-svg",
    "adiff-to-osc",
    "osm-aggregate --by changeset --reduce sum:length",
    "osm-aggregate --items",
];

/// Forty changesets, each of which moves a node of a route, and so has all its lines.
fn folder() -> Sandbox {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @1,0; n3 v1 @2,0; n4 v1 @3,0; w1 v1 [n1,n2]; w2 v1 [n3,n4]; r1 v1 [w1,w2] type=route",
    );
    let edits = (1..=40).map(|n| format!("n1 v{} c{n} t{n} @0,0.{n:02} a=b", n + 1));
    sandbox.osc("osc", &Vec::from_iter(edits).join("; "));
    sandbox.ok("augment db osc --by changeset | split-adiff all");
    sandbox
}

#[test]
fn output_warnings_and_the_first_error_are_those_of_one_core() {
    let sandbox = folder();
    // The first file is the slowest, and each has an odd value.
    sandbox.ok(r#"sed -i 's/ uid="[0-9]*"/ uid="x"/' all/*
        yes '<!-- padding -->' | head -n 50000 >> all/1.adiff || :"#);
    for damage in [":", "sed -i '$d' all/30.adiff; echo '<html>' > all/31.adiff"] {
        sandbox.ok(damage);
        for tool in READERS.iter().filter(|tool| damage == ":" || !tool.ends_with("--list")) {
            let one_core = "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')";
            let [one, all] =
                [one_core, ""].map(|cores| sandbox.run(&format!("{cores} {tool} all")));
            assert_eq!((&one.stdout, &one.stderr), (&all.stdout, &all.stderr), "{tool}");
            assert!(all.stderr.contains(": all/1.adiff:") && all.stderr.contains("further odd"));
            assert_eq!(all.code, i32::from(damage != ":"), "{tool}");
            assert_eq!(all.stderr.contains("all/30.adiff:"), damage != ":", "{tool}");
            assert!(!all.stderr.contains("all/31.adiff"), "{tool}");
        }
    }
}

#[test]
fn damage_is_refused_in_a_line_that_nobody_asks_about() {
    let sandbox = folder();
    // The last such line is in a member of the new side, which is only compared with the old.
    for pick in ["head", "tail"] {
        let find = format!(r#"grep -n '<nd ref="4"' all/7.adiff | {pick} -n 1 | cut -d: -f1"#);
        let line: u32 = sandbox.ok(&find).trim().parse().unwrap();
        sandbox.ok(&format!("sed '{line}s/ lat=\"/ lat=/' all/7.adiff > bad"));
        for tool in ["adiff-filter --filter id:9", "adiff-summary", "osm-aggregate"] {
            sandbox.fails(&format!("{tool} all/6.adiff bad > out"), "bad:");
        }
    }
}

#[test]
fn a_gzip_that_is_cut_short_is_refused_at_the_line_where_it_ends() {
    let sandbox = folder();
    let lines = sandbox
        .ok("gzip < all/1.adiff | head -c -20 > cut; { gzip -dc < cut 2> log || :; } | wc -l");
    let line = lines.trim().parse::<u32>().unwrap() + 1;
    sandbox.fails("adiff-summary cut", &format!("cut:{line}: the gzip data is damaged"));
}

#[test]
fn a_pipe_is_not_opened_before_its_turn() {
    let sandbox = folder();
    sandbox.ok("mkfifo never; head -c 300 all/1.adiff > bad");
    sandbox.fails("timeout 20 adiff-show bad never", "bad:");
    let piped = sandbox.ok("adiff-geojson all/1.adiff - <(cat all/3.adiff) < all/2.adiff");
    assert_eq!(piped, sandbox.ok("adiff-geojson all/{1,2,3}.adiff"));
}

#[test]
fn the_parts_of_a_changeset_sum_up_as_in_one_file() {
    let sandbox =
        Sandbox::with_map("n1 v1 @179,0 name=Gull amenity=pub; n2 v1 @-179,1 shop=bakery");
    sandbox.osc(
        "1.osc",
        "n1 v2 c5 t10 @179,0 name=Rude amenity=pub; n7 v1 c5 t11 @178,0 amenity=bench",
    );
    sandbox.osc("2.osc", "-n2 v2 c5 t20; n8 v1 c5 t21 @178,2 amenity=bench");
    sandbox.ok(
        "for n in 1 2; do augment db $n.osc > $n.adiff; done; merge-adiffs 1.adiff 2.adiff > whole",
    );
    let whole = sandbox.ok("adiff-summary whole");
    assert!(whole.contains("2 benches") && whole.contains("Gull to Rude"), "{whole}");
    assert_eq!(sandbox.ok("adiff-summary 1.adiff 2.adiff"), whole);
}
