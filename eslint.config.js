import js from "@eslint/js";
import noUnsanitized from "eslint-plugin-no-unsanitized";
import globals from "globals";

const web = "functions/chat/rag_chat/web";

export default [
  js.configs.recommended,
  {
    files: [`${web}/**/*.js`],
    languageOptions: { globals: globals.browser },
    // No comment can switch a rule off: the one exception is below.
    linterOptions: { noInlineConfig: true },
    plugins: { "no-unsanitized": noUnsanitized },
    rules: {
      "no-unsanitized/method": "error",
      "no-unsanitized/property": "error",
      "no-restricted-globals": ["error", "DOMParser", "event", "name", "open", "close", "status", "length", "top"],
      "no-restricted-properties": ["error", { property: "srcdoc" }],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
    },
  },
  {
    // Inserts answers, which the server has rendered and made safe.
    files: [`${web}/chat/answer.js`],
    rules: { "no-unsanitized/property": "off" },
  },
];
