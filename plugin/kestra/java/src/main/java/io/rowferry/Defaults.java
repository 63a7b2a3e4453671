package io.rowferry;

/**
 * Kestra's schema takes a task's defaults from {@code builder().build()}. A task that is read from a flow is made by
 * its constructor and has none of them, so the runner is given only what the flow says.
 */
public record Defaults<T>(T build) {}
