package io.rowferry;

import java.lang.reflect.Field;

/** Reads what Kestra has no public way to. The tests on its engine cover each use. */
final class PrivateField {
  private PrivateField() {}

  static Object of(Class<?> type, String name, Object owner) throws ReflectiveOperationException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }
}
