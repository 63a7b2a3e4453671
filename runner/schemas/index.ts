/* Choosing and naming a schema's tables, and the graph of their foreign keys. */

export { choosesTypes, chosenType, refuseUnknownColumns, type TableNames, type TypeChoices } from './chosen-types.js';
export { allKeysTo, keysAround } from './keys.js';
export { groupsOf, layersOf, type Link, linksAmong } from './links.js';
export { loadSchemas, schemasOf } from './load.js';
export {
  existingSchemas,
  goesIntoDefault,
  mapSchemas,
  nameInTarget,
  Namer,
  type SchemaMap,
  tableFinder,
  tablesIn,
} from './naming.js';
export { describeAll, filterTables, matchingTables, selectSchemas } from './select.js';
