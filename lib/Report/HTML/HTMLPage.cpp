// The frame of the HTML report: its style, and the script of its table.
#include "Report/HTML/HTMLParts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/SHA256.h"

namespace kopt {

static constexpr llvm::StringLiteral style = R"css(
:root { color-scheme: light dark; --ink: #1c2128; --dim: #59636e; --paper: #fff;
  --tint: #f4f6f8; --rule: #d5dbe1; --blue: #1f62c4; --red: #c2262e;
  --amber: #8f5e00; --green: #1a7336; --mono: ui-monospace, monospace; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e9ee; --dim: #9aa4af; --paper: #11151b; --tint: #1b212a;
    --rule: #363e49; --blue: #6aa8ff; --red: #ff8078; --amber: #e0b04c;
    --green: #58c872; }
}
* { box-sizing: border-box; }
body { max-width: 1120px; margin: 0 auto; padding: 16px 20px 60px;
  font: 14px/1.5 system-ui, sans-serif; color: var(--ink);
  background: var(--paper); overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 8px 0 0; }
h2 { font-size: 19px; margin: 0 0 8px; }
h3 { font-size: 16px; margin: 24px 0 4px; }
h4 { font-size: 14px; margin: 18px 0 6px; }
p, ul { margin: 6px 0; }
a { color: var(--blue); }
small, .place { font-size: 12px; font-weight: 400; color: var(--dim); }
code, kbd, .place, .source, .chip { font-family: var(--mono); }
code { display: block; margin: 2px 0; font-size: 12.5px; white-space: pre-wrap; }
section { margin-top: 32px; padding-top: 20px; border-top: 2px solid var(--rule); }
dl { display: grid; grid-template-columns: 110px 1fr; margin: 6px 0; }
dt { color: var(--dim); }
dd { margin: 0; }
input { width: 260px; margin: 8px 0; padding: 5px 8px; font: inherit; }
table { border-collapse: collapse; }
th, td { padding: 5px 10px; text-align: left; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.wide { overflow-x: auto; }
#kernels { width: 100%; white-space: nowrap; }
#kernels td:first-child { min-width: 160px; white-space: normal; }
#kernels tr { border-bottom: 1px solid var(--rule); }
#kernels tbody tr:hover, thead { background: var(--tint); }
th button { padding: 0; border: 0; background: none; color: inherit;
  font: inherit; cursor: pointer; }
th[aria-sort=ascending] button::after { content: " \25B2"; }
th[aria-sort=descending] button::after { content: " \25BC"; }
.bar { display: inline-block; width: 60px; height: 9px; background: var(--rule); }
.bar i { display: block; height: 100%; background: var(--blue); }
.buffers .bar { width: 240px; max-width: 40%; margin-right: 8px; }
.badge { padding: 1px 8px; border: 1px solid; border-radius: 10px;
  font-size: 12px; font-weight: 600; color: var(--dim); white-space: nowrap; }
.badge.error { color: var(--red); }
.badge.warning { color: var(--amber); }
.badge.good { color: var(--green); }
.chip { padding: 1px 6px; border-radius: 4px; background: var(--tint);
  font-size: 12px; display: inline-block; }
.finding { margin: 12px 0; padding: 10px 14px; border: 1px solid var(--rule);
  border-left-width: 4px; border-radius: 4px; }
.finding.error { border-left-color: var(--red); }
.finding.warning { border-left-color: var(--amber); }
.finding > code { margin-top: 8px; }
.step { padding: 6px 10px; border: 1px solid var(--rule); border-radius: 4px;
  background: var(--tint); }
.step p { margin: 0; }
.timelines { display: grid; margin: 14px 0;
  grid-template-columns: minmax(0, 1fr) minmax(56px, 130px) minmax(0, 1fr); }
.lane { position: relative; display: flex; flex-direction: column; gap: 8px;
  padding: 0 0 16px 22px; }
.lane h5 { margin: 0 0 0 -22px; font-size: 13px; }
.lane::before { content: ""; position: absolute; left: 6px; top: 24px;
  bottom: 6px; border-left: 2px solid var(--dim); }
.lane::after { content: ""; position: absolute; left: 1px; bottom: -6px;
  border: 6px solid transparent; border-top: 9px solid var(--dim); }
.lane .step { position: relative; }
.lane .step::before { content: ""; position: absolute; left: -22px; top: 10px;
  width: 12px; height: 12px; border-radius: 50%; background: var(--dim); }
.lane .access { border-color: var(--red); }
.lane .access::before { background: var(--red); }
.lane.first { padding-bottom: 52px; }
.lane.second h5 { margin-bottom: auto; padding-bottom: 36px; }
.gap { position: relative; align-self: center; margin: 0 8px; text-align: center;
  color: var(--red); font-size: 12px; border-bottom: 2px dashed; }
.chain { display: grid; align-items: center; margin: 8px 0;
  grid-template-columns: minmax(0, 1fr) minmax(70px, 170px) minmax(0, 1fr); }
.wait { position: relative; margin: 0 12px 0 4px; text-align: center;
  font-size: 12px; line-height: 22px; color: var(--amber); }
.wait::before { content: ""; position: absolute; inset: 21px 0 auto;
  border-top: 2px solid; }
.wait::after { content: ""; position: absolute; right: -14px; top: 16px;
  border: 6px solid transparent; border-left: 9px solid; }
.curves { display: grid; gap: 12px;
  grid-template-columns: repeat(auto-fit, minmax(260px, 1fr)); }
.curve { margin: 0; text-align: center; }
.curve text { font-size: 10px; fill: var(--dim); }
.curve .grid { stroke: var(--rule); }
.curve .area { fill: var(--blue); opacity: .14; }
.curve .line { fill: none; stroke: var(--blue); stroke-width: 1.6; }
.curve rect { fill: var(--blue); opacity: 0; }
.curve rect:hover { opacity: .2; }
.curve circle { fill: var(--red); stroke: var(--paper); }
.listing { max-height: 480px; margin: 6px 0; overflow: auto;
  border: 1px solid var(--rule); border-radius: 4px; }
.source { width: 100%; font-size: 12.5px; white-space: pre; }
.source td, .source th { padding: 0 8px; }
.source td:nth-child(2), .source td:nth-child(3) { text-align: right; }
.source td:nth-child(3) { color: var(--dim); border-left: 1px solid var(--rule); }
.source td:last-child { width: 100%; }
.source .peak { background: var(--tint); font-weight: 700; }
.source .peak i { background: var(--red); }
)css";

static constexpr llvm::StringLiteral script = R"js(
const table = document.getElementById("kernels");
const body = table.tBodies[0];
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator("en", {numeric: true});

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const isNumber = heading.classList.contains("number");
  const keyOf = row => {
    const cell = row.cells[heading.cellIndex];
    return (isNumber ? cell.dataset.key : cell.textContent) ?? "";
  };
  const rows = [...body.rows].map(row => [keyOf(row), row]);
  rows.sort(([a], [b]) => (a === "") - (b === "") ||
                          sign * (isNumber ? a - b : collator.compare(a, b)));
  for (const [, row] of rows)
    body.append(row);
  for (const each of headings)
    each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const heading of headings)
  heading.addEventListener("click", () => sortBy(heading));
document.getElementById("filter").addEventListener("input", event => {
  const wanted = event.target.value.toLowerCase();
  for (const row of body.rows)
    row.hidden = ![...row.cells].slice(0, 3).some(
        cell => cell.textContent.toLowerCase().includes(wanted));
});
)js";

std::string wrapInPage(const Markup &body) {
  std::string scriptHash = llvm::encodeBase64(
      llvm::SHA256::hash(llvm::arrayRefFromStringRef(script)));
  return Markup::of(
             R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">)"
             R"(<meta http-equiv="Content-Security-Policy" content=")"
             R"(default-src 'none'; style-src 'unsafe-inline'; )"
             R"(script-src 'sha256-{}'">)"
             R"(<meta name="viewport" content="width=device-width">)"
             "<title>kernel-opt report</title><style>{}</style></head>\n"
             "<body>{}\n<script>{}</script></body></html>\n",
             {scriptHash, Markup::of(style), body, Markup::of(script)})
      .str();
}

} // namespace kopt
