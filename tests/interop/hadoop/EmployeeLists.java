import java.io.IOException;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;

/** The jobs that print every employee. */
final class EmployeeLists {
    static void byId(Job job) {
        job.setMapperClass(KeyById.class);
        job.setOutputKeyClass(LongWritable.class);
        job.setOutputValueClass(Text.class);
    }

    static void byDepartment(Job job) {
        byId(job);
        job.setPartitionerClass(ByDepartment.class);
    }

    /** Hadoop leaves ties in no fixed order, so the line's offset settles them. That holds for one file. */
    static void bySalary(Job job) {
        job.setMapperClass(KeyBySalary.class);
        job.setMapOutputKeyClass(LongPair.class);
        job.setGroupingComparatorClass(LongPair.ByFirst.class);
        job.setReducerClass(DropKey.class);
        job.setOutputKeyClass(NullWritable.class);
        job.setOutputValueClass(Text.class);
    }

    static final class KeyById extends Mapper<LongWritable, Text, LongWritable, Text> {
        @Override
        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            Employee employee = Employee.parse(line);
            out.write(new LongWritable(employee.empno()), employee.fields());
        }
    }

    static final class KeyBySalary extends Mapper<LongWritable, Text, LongPair, Text> {
        @Override
        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            Employee employee = Employee.parse(line);
            out.write(LongPair.of(employee.sal(), offset.get()), employee.fields());
        }
    }

    static final class ByDepartment extends Partitioner<LongWritable, Text> {
        @Override
        public int getPartition(LongWritable empno, Text fields, int reducers) {
            long deptno = Long.parseLong(fields.toString().split("\t")[7]);
            return (deptno == 10 ? 1 : deptno == 20 ? 2 : 3) % reducers;
        }
    }

    static final class DropKey extends Reducer<LongPair, Text, NullWritable, Text> {
        @Override
        protected void reduce(LongPair pay, Iterable<Text> employees, Context out)
                throws IOException, InterruptedException {
            for (Text employee : employees) {
                out.write(NullWritable.get(), employee);
            }
        }
    }
}
