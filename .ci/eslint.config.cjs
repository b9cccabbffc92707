// The scripts share one global scope, and each names what it takes from the others.
const { configs } = require("@eslint/js");
const { browser } = require("globals");

module.exports = [
  configs.recommended,
  { languageOptions: { sourceType: "script", globals: browser }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["**/*.mjs"], languageOptions: { sourceType: "module", globals: require("globals").node } },
];
