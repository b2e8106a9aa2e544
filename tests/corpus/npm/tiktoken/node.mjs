import { failure, require } from "../support.mjs";

const tiktoken = require("tiktoken");
console.log(tiktoken.get_encoding_name_for_model("gpt-4o"));
const encoding = tiktoken.get_encoding("cl100k_base", { "<|mine|>": 100300 });
console.log(encoding.name);
const text = "Grüße aus Köln, 世界! <|mine|> fn main() {}";
const tokens = encoding.encode(text, "all");
console.log(`[${tokens.join(", ")}]`);
console.log(Buffer.from(encoding.decode(tokens)).toString());
console.log(failure(() => encoding.encode(text)));
console.log(failure(() => tiktoken.get_encoding("none")));
