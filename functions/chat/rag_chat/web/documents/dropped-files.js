// The files of a drop or a file chooser, each with its path below what was chosen.

import { ApiError } from "../base/errors.js";

export const chosenFiles = (files) => [...files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

async function walk(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ file: await new Promise((...settle) => entry.file(...settle)), path }];
    const reader = entry.createReader();
    const found = [];
    // A folder is listed a hundred entries at a time.
    for (;;) {
      const children = await new Promise((...settle) => reader.readEntries(...settle));
      if (!children.length) return found.flat();
      found.push(...(await Promise.all(children.map(walk))));
    }
  } catch {
    return [{ path, error: new ApiError("unreadable") }];
  }
}

/** Must be called within the drop event, after which the browser empties `transfer`. */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? walk(entry) : chosenFiles([item.getAsFile()]);
  });
  return (await Promise.all(found)).flat();
}
