package io.rowferry;

import jakarta.validation.Constraint;
import jakarta.validation.ConstraintValidator;
import jakarta.validation.ConstraintValidatorContext;
import jakarta.validation.Payload;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Marks a field as a setting of the job. The field holds the value as it is written, since the runner is what reads
 * it. Kestra checks the written value against this annotation when a flow is saved.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.FIELD)
@Constraint(validatedBy = Setting.Check.class)
public @interface Setting {
  enum File { NONE, INPUT, OUTPUT }

  /** The runner's environment variable. */
  String variable();

  File file() default File.NONE;

  /** What has to be found in a value that is not a list. */
  String pattern() default "";

  boolean takesList() default false;

  /** The keys of a mapping in the list. If there are none, the list takes no mapping. */
  String[] entryKeys() default {};

  String message() default "takes text";

  Class<?>[] groups() default {};

  Class<? extends Payload>[] payload() default {};

  final class Check implements ConstraintValidator<Setting, Object> {
    private Setting setting;

    @Override
    public void initialize(Setting setting) {
      this.setting = setting;
    }

    @Override
    public boolean isValid(Object value, ConstraintValidatorContext context) {
      return switch (value) {
        case null -> true;
        case Map<?, ?> mapping -> false;
        case List<?> items -> setting.takesList() && items.stream().allMatch(this::isItem);
        default -> Pattern.compile(setting.pattern()).matcher(value.toString()).find();
      };
    }

    private boolean isItem(Object item) {
      if (!(item instanceof Map<?, ?> entry)) return item != null && !(item instanceof List);
      return entry.get("name") != null && List.of(setting.entryKeys()).containsAll(entry.keySet());
    }
  }
}
