package harness;

import io.kestra.core.secret.SecretNotFoundException;
import io.kestra.core.secret.SecretService;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Kestra reads its secrets from the environment once. Tests share one engine, so each namespace gets its own here. */
final class Secrets extends SecretService<String> {
  private final Map<String, String> values = new ConcurrentHashMap<>();

  private static String key(String namespace, String name) {
    return namespace + "/" + name.toUpperCase(Locale.ROOT);
  }

  void set(String namespace, String name, String value) {
    values.put(key(namespace, name), value);
  }

  @Override
  public String findSecret(String tenant, String namespace, String name) throws SecretNotFoundException {
    String value = values.get(key(namespace, name));
    if (value == null) throw new SecretNotFoundException("Cannot find secret for key '" + name + "'.");
    return value;
  }
}
