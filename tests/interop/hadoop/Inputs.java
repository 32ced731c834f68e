import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.util.LineReader;

/**
 * {@code compress FILE...} writes a copy of each file with each of Hadoop's codecs. {@code records FILE DELIMITER...}
 * prints the records that each delimiter gives, as a line of their bytes in hexadecimal, each before a comma.
 * {@code expand FILE...} decompresses each file to FILE.plain.
 */
public final class Inputs {
    public static void main(String[] arguments) throws Exception {
        List<String> rest = List.of(arguments).subList(1, arguments.length);
        if (arguments[0].equals("compress")) {
            for (String file : rest) {
                compress(file);
            }
        } else if (arguments[0].equals("expand")) {
            for (String file : rest) {
                expand(file);
            }
        } else {
            for (String delimiter : rest.subList(1, rest.size())) {
                printRecords(Path.of(rest.get(0)), delimiter.getBytes(StandardCharsets.UTF_8));
            }
        }
    }

    private static void compress(String file) throws Exception {
        CompressionCodecFactory codecs = new CompressionCodecFactory(Jobs.configuration());
        byte[] content = Files.readAllBytes(Path.of(file));
        for (String name : List.of("default", "gzip", "bzip2", "snappy", "lz4")) {
            CompressionCodec codec = codecs.getCodecByName(name);
            Path copy = Path.of(file + codec.getDefaultExtension());
            try (OutputStream out = codec.createOutputStream(Files.newOutputStream(copy))) {
                // Small writes share a block, and a large one makes a block of several chunks.
                int half = content.length / 2;
                for (int at = 0; at < half; at += 100) {
                    out.write(content, at, Math.min(100, half - at));
                }
                out.write(content, half, content.length - half);
            }
        }
    }

    private static void expand(String file) throws Exception {
        CompressionCodec codec =
                new CompressionCodecFactory(Jobs.configuration()).getCodec(new org.apache.hadoop.fs.Path(file));
        try (InputStream in = codec.createInputStream(Files.newInputStream(Path.of(file)))) {
            Files.copy(in, Path.of(file + ".plain"));
        }
    }

    private static void printRecords(Path file, byte[] delimiter) throws Exception {
        StringBuilder printed = new StringBuilder();
        try (InputStream in = Files.newInputStream(file);
                LineReader reader = new LineReader(in, delimiter)) {
            Text record = new Text();
            while (reader.readLine(record) > 0) {
                printed.append(HexFormat.of().formatHex(record.copyBytes())).append(',');
            }
        }
        System.out.println(printed);
    }
}
