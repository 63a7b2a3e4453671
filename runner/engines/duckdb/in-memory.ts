export const IN_MEMORY = ':memory:';
