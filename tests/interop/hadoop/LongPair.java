import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;

/** Two numbers, sorted by both but partitioned by the first, as a secondary sort needs. */
final class LongPair implements WritableComparable<LongPair> {
    long first;
    long second;

    static LongPair of(long first, long second) {
        LongPair pair = new LongPair();
        pair.first = first;
        pair.second = second;
        return pair;
    }

    @Override
    public void write(DataOutput out) throws IOException {
        out.writeLong(first);
        out.writeLong(second);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
        first = in.readLong();
        second = in.readLong();
    }

    @Override
    public int compareTo(LongPair other) {
        return first != other.first ? Long.compare(first, other.first) : Long.compare(second, other.second);
    }

    /** The low 32 bits, as LongWritable has it. */
    @Override
    public int hashCode() {
        return (int) first;
    }

    static final class ByFirst extends WritableComparator {
        ByFirst() {
            super(LongPair.class, true);
        }

        @Override
        @SuppressWarnings("rawtypes")
        public int compare(WritableComparable left, WritableComparable right) {
            return Long.compare(((LongPair) left).first, ((LongPair) right).first);
        }
    }
}
