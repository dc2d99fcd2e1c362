import java.io.*;
import java.nio.charset.StandardCharsets;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.core.WhitespaceAnalyzer;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.analysis.synonym.*;
import org.apache.lucene.util.CharsRef;

/** Parses a synonym file with Lucene, and prints each mapping as two tab-separated terms. */
public class PrintSynonyms {
    public static void main(String[] arguments) throws Exception {
        parseFile(arguments[0], new StandardAnalyzer(), new PrintStream(OutputStream.nullOutputStream()));
        parseFile(arguments[0], new WhitespaceAnalyzer(), new PrintStream(System.out, true, StandardCharsets.UTF_8));
    }

    static void parseFile(String path, Analyzer analyzer, PrintStream stream) throws Exception {
        new SolrSynonymParser(true, true, analyzer) {
            @Override
            public void add(CharsRef input, CharsRef output, boolean includeOriginal) {
                stream.println((input + "\t" + output).replace(SynonymMap.WORD_SEPARATOR, ' '));
            }
        }.parse(new FileReader(path, StandardCharsets.UTF_8));
    }
}
