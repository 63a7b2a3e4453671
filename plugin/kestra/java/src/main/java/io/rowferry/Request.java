package io.rowferry;

import io.kestra.core.exceptions.IllegalVariableEvaluationException;
import io.kestra.core.http.HttpRequest;
import io.kestra.core.http.HttpResponse;
import io.kestra.core.models.annotations.Plugin;
import io.kestra.core.runners.RunContext;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;

/** Kestra's own task stores the whole address among its outputs, and a webhook's address is its secret. */
@Schema(
    title = "Send an HTTP request to a secret address.",
    description = "This is Kestra's own Request, except that the output `uri` names only the server.")
@Plugin
public class Request extends io.kestra.plugin.core.http.Request {
  @Override
  public Output output(RunContext context, HttpRequest request, HttpResponse<Byte[]> response, String body)
      throws GeneralSecurityException, URISyntaxException, IOException, IllegalVariableEvaluationException {
    URI address = request.getUri();
    String server = address.getRawAuthority().replaceFirst("^.*@", "");
    return super.output(context, HttpRequest.of(new URI(address.getScheme() + "://" + server)), response, body);
  }
}
