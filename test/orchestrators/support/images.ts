export const BASE_IMAGE = 'node-base:test';
export const IMAGE = 'rowferry:latest';
