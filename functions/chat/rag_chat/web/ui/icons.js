// Line icons on a 24-unit grid.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const THUMB = "M8 11l3.5-7c1.6 0 2.5 1.1 2.3 2.7L13.5 9.5H18c1.4 0 2.3 1.2 2 2.5l-1.3 6c-.3 1.2-1.1 2-2.4 2H4v-9h4v9";

const PATHS = {
  alert: "M12 4l9 15.5H3zM12 10v4M12 16.8v.1",
  book: "M12 7c-2-1.6-5-2-8.5-1.5v13c3.5-.5 6.5-.1 8.5 1.5 2-1.6 5-2 8.5-1.5v-13C17 5 14 5.4 12 7v13",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  compose: "M11 5H7a3 3 0 0 0-3 3v9a3 3 0 0 0 3 3h9a3 3 0 0 0 3-3v-4M10 14l.7-3.2L18 3.5 20.5 6l-7.3 7.3z",
  copy: "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2M15 6a2 2 0 0 0-2-2H6a2 2 0 0 0-2 2v7a2 2 0 0 0 2 2",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 19.5h14",
  external: "M14 4.5h5.5V10M19 5l-8 8M10 6H7a2 2 0 0 0-2 2v9a2 2 0 0 0 2 2h9a2 2 0 0 0 2-2v-3",
  file: "M13.5 3.5h-6a2 2 0 0 0-2 2v13a2 2 0 0 0 2 2h9a2 2 0 0 0 2-2v-10l-5-5v5h5M9 13h6M9 16.5h4",
  folder: "M3.5 7a2 2 0 0 1 2-2h3.7l2 2.5h7.3a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2h-13a2 2 0 0 1-2-2z",
  globe: `${ring(12, 12, 8.5)}h17M12 3.5c-4.7 4.7-4.7 12.3 0 17 4.7-4.7 4.7-12.3 0-17`,
  info: `${ring(12, 12, 8.5)}M12 11.5V16M12 8.2v.1`,
  leave: "M10 4.5H7a2 2 0 0 0-2 2v11a2 2 0 0 0 2 2h3M10.5 12H20M16 8l4 4-4 4",
  menu: "M4 7h16M4 12h16M4 17h10",
  more: [5.5, 12, 18.5].map((x) => ring(x, 12, 0.8)).join(""),
  pencil: "M4.5 19.5l1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5",
  plus: "M12 5v14M5 12h14",
  retry: "M19.5 13a7.5 7.5 0 1 1-1.7-5.8L19.5 9M19.5 4.5V9H15",
  search: `${ring(11, 11, 6.5)}M16 16l4 4`,
  sliders: `M4 8h8M17 8h3M4 16h3M12 16h8${ring(14.5, 8, 2.5)}${ring(9.5, 16, 2.5)}`,
  spark: "M12 4l2.2 5.8L20 12l-5.8 2.2L12 20l-2.2-5.8L4 12l5.8-2.2z",
  speech: "M7 5h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3h-6l-4 3v-3a3 3 0 0 1-3-3V8a3 3 0 0 1 3-3",
  stop: "M8 8h8v8H8z",
  "thumb-down": THUMB,
  "thumb-up": THUMB,
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 12.5h9.4L17.5 7M10.2 11v5M13.8 11v5",
  up: "M12 19V5M6 11l6-6 6 6",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4.5 15v2.5a2 2 0 0 0 2 2h11a2 2 0 0 0 2-2V15",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
