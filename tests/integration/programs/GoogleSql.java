import com.google.zetasql.*;
import java.io.PrintStream;
import java.util.*;

/** Runs queries on Google's reference evaluator. Each ends with a NUL, and gives one text. */
public class GoogleSql {
    public static void main(String[] arguments) {
        var language = new LanguageOptions().enableMaximumLanguageFeatures();
        language.setProductMode(ZetaSQLOptions.ProductMode.PRODUCT_EXTERNAL); // BigQuery's types.
        var features = new HashSet<>(language.serialize().getEnabledLanguageFeaturesList());
        features.remove(ZetaSQLOptions.LanguageFeature.FEATURE_TIMESTAMP_NANOS);
        features.add(ZetaSQLOptions.LanguageFeature.FEATURE_V_1_3_ANNOTATION_FRAMEWORK);
        features.add(ZetaSQLOptions.LanguageFeature.FEATURE_V_1_3_COLLATION_SUPPORT);
        language.setEnabledLanguageFeatures(features);
        var options = new AnalyzerOptions();
        options.setLanguageOptions(language);
        var catalog = new SimpleCatalog("test");
        catalog.addZetaSQLFunctions(new ZetaSQLBuiltinFunctionOptions(language));
        catalog.register();
        var output = new PrintStream(System.out, true, java.nio.charset.StandardCharsets.UTF_8);
        var input = new Scanner(System.in, "UTF-8").useDelimiter("\0");
        while (input.hasNext()) {
            var builder = PreparedQuery.builder().setAnalyzerOptions(options).setCatalog(catalog);
            try (var query = builder.setSql(input.next()).prepare()) {
                output.println(query.execute(Map.of()).getTableData().get(0).get(0).getStringValue());
            } catch (RuntimeException error) {
                output.println(error.toString().replace('\n', ' '));
            }
        }
    }
}
