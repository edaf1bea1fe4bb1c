import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.util.ReflectionUtils;

/** Reads each file with Hadoop, and writes its text beside it as FILE.txt. */
public class HadoopText {
    /** A SequenceFile is read in splits of this size, as map tasks read it. */
    private static final long SPLIT_BYTES = 150_000;

    public static class BookTags implements Writable {
        private final List<String> tags = new ArrayList<>();

        @Override
        public void readFields(DataInput in) throws IOException {
            tags.clear();
            for (int left = in.readInt(); left > 0; left--) {
                tags.add(Text.readString(in) + ":" + in.readInt());
            }
        }

        @Override
        public void write(DataOutput out) {
            throw new UnsupportedOperationException("only read here");
        }

        @Override
        public String toString() {
            return tags.toString();
        }
    }

    public static void main(String[] names) throws IOException {
        Configuration conf = new Configuration();
        for (String name : names) {
            java.nio.file.Path file = java.nio.file.Path.of(name);
            java.nio.file.Path text = java.nio.file.Path.of(name + ".txt");
            CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(new Path(name));
            if (codec != null) {
                try (InputStream in = codec.createInputStream(Files.newInputStream(file))) {
                    Files.copy(in, text);
                }
                continue;
            }
            StringBuilder lines = new StringBuilder();
            for (long start = 0; start < Files.size(file); start += SPLIT_BYTES) {
                readSplit(conf, new Path(name), start, lines);
            }
            Files.writeString(text, lines);
        }
    }

    private static void readSplit(Configuration conf, Path path, long start, StringBuilder lines)
            throws IOException {
        try (SequenceFile.Reader reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path))) {
            Writable key = (Writable) ReflectionUtils.newInstance(reader.getKeyClass(), conf);
            Writable value = (Writable) ReflectionUtils.newInstance(reader.getValueClass(), conf);
            long end = start + SPLIT_BYTES;
            if (start > reader.getPosition()) {
                reader.sync(start);
            }
            if (reader.getPosition() >= end) {
                return;
            }
            long at = reader.getPosition();
            while (reader.next(key, value) && !(at >= end && reader.syncSeen())) {
                lines.append(key).append('\t').append(value).append('\n');
                at = reader.getPosition();
            }
        }
    }
}
