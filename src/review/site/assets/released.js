// Mends the changesets' pages that earlier releases wrote, before page.js reads them.
/* global element, pagePart */
"use strict";

// A page of release 0.3.0 that lies only on a remote has a link without its changeset.
for (const link of document.querySelectorAll("#undo a[href$='changesets=']")) {
  link.setAttribute("href", `${link.getAttribute("href")}${document.title.split(" ")[1]}`);
}

// Up to release 0.3.0, the link is called the area even where it is one spot of a wide changeset.
for (const link of document.querySelectorAll("a[href*='/load_and_zoom?']")) {
  const box = new URL(link.getAttribute("href") ?? "").searchParams;
  const isSpot = [["left", "right"], ["bottom", "top"]].every(([from, to]) => Number(box.get(to)) - Number(box.get(from)) < 0.00202);
  // A page's least view is 16,000 units wide.
  if (isSpot && pagePart("#map").dataset.size !== "16000 16000") link.textContent = "JOSM: only 200 m of it";
}

// In release 0.3.0 only a group's heading says what was done to its objects.
for (const group of document.querySelectorAll(".group")) {
  const heading = group.querySelector("h3")?.textContent ?? "";
  const deeds = /^The same on .*?: (.*?)(?:, by up to .*)?$/.exec(heading)?.[1];
  if (!deeds || group.querySelector(".object :is(.created, .modified, .deleted, .parent)")) continue;
  const className = ["created", "deleted"].includes(deeds) ? deeds : "modified";
  for (const title of group.querySelectorAll(".object > a:first-child")) title.after(" ", element("span", { className }, deeds));
}
