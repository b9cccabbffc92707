// Reads each adiff with OSMCha's parser and map, and prints how many actions each of them saw.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import parse from "@osmcha/osm-adiff-parser";
import { MapLibreAugmentedDiffViewer } from "@osmcha/maplibre-adiff-viewer";

for (const path of process.argv.slice(2)) {
  const adiff = await parse(gunzipSync(readFileSync(path)).toString());
  const { features } = new MapLibreAugmentedDiffViewer(adiff, {}).geojson;
  const drawn = new Set(features.map(({ properties }) => `${properties.type}/${properties.id}`));
  console.log(JSON.stringify({ path, actions: adiff.actions.length, drawn: [...drawn] }));
}
