// One data object: its description, schema, rows, profile, quality and lineage.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { href, setTitle } from "../core/router.js";
import { facts, heading, links, loaded } from "../parts/basics.js";
import { tabs } from "../parts/controls.js";
import { tags } from "./catalog.js";
import { columnLineage, tableLineage } from "./lineage.js";
import { profileTab } from "./object-profile.js";
import { qualityTab } from "./object-quality.js";
import { previewTab, schemaTab } from "./object-rows.js";

export function sheetHeading(item) {
  const below = [item.name, item.description].filter(Boolean).join(": ");
  return heading({ trail: [["Catalog", "#/catalog"]], title: item.id, beside: tags(item), below });
}

function panels(sheet) {
  const { id } = sheet.item;
  const ofRows = {
    Schema: (signal) => schemaTab(signal, sheet),
    Preview: (signal, isChosen) => previewTab(signal, id, isChosen),
    Profile: (signal) => profileTab(signal, id),
    Quality: (signal) => qualityTab(signal, id),
  };
  const Lineage = (signal) =>
    [sheet.hasRows && columnLineage(signal, id), tableLineage(signal, sheet.item)].filter(Boolean);
  return { ...(sheet.hasRows && ofRows), Lineage };
}

export function objectPage(signal, id) {
  setTitle(id);
  const code = (text) => text && h("code", text);
  return loaded(signal, path`objects/${id}`, (sheet) => [
    sheetHeading(sheet.item),
    facts(
      [
        ["Type", sheet.item.type],
        ["Layer", sheet.item.group],
        ["Subject area", sheet.item.subjectArea],
        ["Written by", links(sheet.upstream, href.action)],
        ["Read by", links(sheet.downstream, href.action)],
        ["Stored at", code(sheet.place)],
        ["Defined at", code(sheet.definedAt)],
      ],
      "strip",
    ),
    tabs(signal, panels(sheet)),
  ]);
}
