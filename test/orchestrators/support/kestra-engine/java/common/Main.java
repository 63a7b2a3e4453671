package harness;

import io.kestra.core.runners.TestRunner;
import io.kestra.core.secret.SecretService;
import io.micronaut.context.ApplicationContext;
import java.io.IOException;
import java.io.OutputStream;

/** Runs Kestra's own executor, scheduler and worker, and serves the routes on the given port of loopback. */
public final class Main {
  static final String TENANT = "main";
  private static ApplicationContext context;

  static <T> T bean(Class<T> type) {
    return context.getBean(type);
  }

  static ApplicationContext context() {
    return context;
  }

  public static void main(String[] arguments) throws Exception {
    // The input ends when the process that started the engine does, however that one ends.
    Thread.ofPlatform().daemon().start(() -> {
      try {
        System.in.transferTo(OutputStream.nullOutputStream());
      } catch (IOException error) {
        error.printStackTrace();
      }
      Runtime.getRuntime().halt(0);
    });
    try {
      Version.prepare();
      Secrets secrets = new Secrets();
      context = ApplicationContext.builder().deduceEnvironment(false).banner(false).start();
      context.registerSingleton(SecretService.class, secrets);
      TestRunner runner = bean(TestRunner.class);
      runner.setWorkerThread(32);
      runner.run();

      Router router = new Router();
      RestRoutes.addTo(router);
      TestRoutes.addTo(router, secrets);
      router.listen(Integer.parseInt(arguments[0]));
    } catch (Throwable error) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
