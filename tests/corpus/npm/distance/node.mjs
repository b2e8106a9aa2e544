import { bundled } from "../support.mjs";

const distance = await bundled("@nlptools/distance-wasm/distance_wasm_bg");
console.log(`${distance.levenshtein("kitten", "sitting")} ${distance.jarowinkler("martha", "marhta")}`);
const index = new distance.FuzzySearch(["apple", "maple", "pear"], distance.Algorithm.Levenshtein, 0.3, false);
index.add("applet");
for (const hit of index.search("Appel", 3)) console.log(`${hit.index} of ${index.size}: ${hit.score}`);
