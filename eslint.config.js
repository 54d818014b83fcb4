import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["frontend/**"], languageOptions: { globals: { ...globals.browser, ...globals.worker } } },
  { files: ["*.js", "tests/**"], languageOptions: { globals: globals.node } },
  {
    // Tests pass functions to the page, and Playwright wants a pattern as a test's first argument.
    files: ["tests/**"],
    languageOptions: { globals: globals.browser },
    rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }], "no-control-regex": "off" },
  },
];
