# The values of an OSMExpress database's nodes, ways and relations tables.
# After a change, run `make schema`.
@0xb8c1e5f0a47d9236;

struct Metadata {
  version @0 :UInt32;
  timestamp @1 :UInt64;  # Unix seconds
  changeset @2 :UInt32;  # 0 when unknown
  uid @3 :UInt32;        # 0 when unknown
  user @4 :Text;
}

# Tags alternate between key and value.

struct Node { tags @0 :List(Text); metadata @1 :Metadata; }

struct Way { nodes @0 :List(UInt64); tags @1 :List(Text); metadata @2 :Metadata; }

struct Relation { tags @0 :List(Text); members @1 :List(Member); metadata @2 :Metadata; }

struct Member { ref @0 :UInt64; kind @1 :Kind; role @2 :Text; }

enum Kind { node @0; way @1; relation @2; }
