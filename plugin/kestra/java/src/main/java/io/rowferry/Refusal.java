package io.rowferry;

/** A task cannot be run as it is written. The message has the cause and the way out. */
final class Refusal extends Exception {
  /** The runner's exit code for settings that cannot be used. */
  static final int EXIT_CODE = 10;

  private static final long serialVersionUID = 1L;

  Refusal(String message, Object... values) {
    super(message.formatted(values));
  }
}
