package harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.kestra.core.serializers.JacksonMapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.Executors;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Answers with JSON. A missing thing gives 404 and any other exception 422, as in Kestra. */
final class Router {
  record Request(Matcher path, Map<String, String> query, String body) {
    /** The text that the route's nth star stands for, counted from 1. */
    String part(int n) {
      return path.group(n);
    }

    <T> T json(Class<T> type) throws IOException {
      return JacksonMapper.ofJson().readValue(body, type);
    }
  }

  interface Handler {
    Object answer(Request request) throws Exception;
  }

  private final Map<Pattern, Handler> routes = new LinkedHashMap<>();

  /** The route is a method and a path, in which a star stands for one segment. The first that matches answers. */
  void on(String route, Handler handler) {
    routes.put(Pattern.compile(route.replace("*", "([^/]+)")), handler);
  }

  void listen(int port) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", this::serve);
    server.start();
  }

  private void serve(HttpExchange exchange) throws IOException {
    int status = 200;
    byte[] answer;
    try {
      answer = JacksonMapper.ofJson().writeValueAsBytes(route(exchange));
    } catch (Throwable error) {
      status = error instanceof NoSuchElementException ? 404 : 422;
      answer = JacksonMapper.ofJson().writeValueAsBytes(Map.of("message", error.toString()));
    }
    try (exchange) {
      exchange.sendResponseHeaders(status, answer.length);
      exchange.getResponseBody().write(answer);
    }
  }

  private Object route(HttpExchange exchange) throws Exception {
    String asked = exchange.getRequestMethod() + " " + exchange.getRequestURI().getPath();
    Map<String, String> query = new HashMap<>();
    String pairs = exchange.getRequestURI().getRawQuery();
    for (String pair : pairs == null ? new String[0] : pairs.split("&")) {
      String[] sides = pair.split("=", 2);
      query.put(URLDecoder.decode(sides[0], UTF_8), URLDecoder.decode(sides[1], UTF_8));
    }
    String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
    for (var route : routes.entrySet()) {
      Matcher path = route.getKey().matcher(asked);
      if (path.matches()) return route.getValue().answer(new Request(path, query, body));
    }
    throw new NoSuchElementException(asked);
  }
}
