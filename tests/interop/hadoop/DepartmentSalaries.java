import java.io.IOException;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

/** The jobs that print one figure for each department. */
final class DepartmentSalaries {
    static void total(Job job) {
        job.setMapperClass(Salaries.class);
        job.setCombinerClass(LongSumReducer.class);
        job.setReducerClass(LongSumReducer.class);
        job.setOutputKeyClass(LongWritable.class);
        job.setOutputValueClass(LongWritable.class);
    }

    static void average(Job job) {
        job.setMapperClass(Salaries.class);
        job.setMapOutputValueClass(LongWritable.class);
        job.setReducerClass(Mean.class);
        job.setOutputKeyClass(LongWritable.class);
        job.setOutputValueClass(DoubleWritable.class);
    }

    static final class Salaries extends Mapper<LongWritable, Text, LongWritable, LongWritable> {
        @Override
        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            Employee employee = Employee.parse(line);
            out.write(new LongWritable(employee.deptno()), new LongWritable(employee.sal()));
        }
    }

    static final class Mean extends Reducer<LongWritable, LongWritable, LongWritable, DoubleWritable> {
        @Override
        protected void reduce(LongWritable deptno, Iterable<LongWritable> salaries, Context out)
                throws IOException, InterruptedException {
            long sum = 0;
            long count = 0;
            for (LongWritable salary : salaries) {
                sum += salary.get();
                count++;
            }
            out.write(deptno, new DoubleWritable((double) sum / count));
        }
    }
}
