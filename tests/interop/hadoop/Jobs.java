import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/**
 * Runs Hadoop's versions of the example plugins on its local runner, many to a JVM.
 *
 * <p>Arguments: {@code (PLUGIN REDUCERS INPUT OUTPUT)...}. A job's counters go to {@code OUTPUT.json}.
 */
public final class Jobs {
    public static void main(String[] arguments) throws Exception {
        for (int at = 0; at < arguments.length; at += 4) {
            Job job = Job.getInstance(configuration(), arguments[at]);
            define(job);
            job.setNumReduceTasks(Integer.parseInt(arguments[at + 1]));
            FileInputFormat.addInputPath(job, new Path(arguments[at + 2]));
            FileOutputFormat.setOutputPath(job, new Path(arguments[at + 3]));
            if (!job.waitForCompletion(false)) {
                throw new IllegalStateException(job.getJobName() + " failed");
            }
            Files.writeString(Paths.get(arguments[at + 3] + ".json"), counters(job));
        }
    }

    /** Hadoop's defaults, with any of its settings that the JVM was given as properties. */
    static Configuration configuration() {
        Configuration configuration = new Configuration();
        for (String name : System.getProperties().stringPropertyNames()) {
            if (name.startsWith("mapreduce.") || name.startsWith("hadoop.")) {
                configuration.set(name, System.getProperty(name));
            }
        }
        return configuration;
    }

    private static void define(Job job) {
        switch (job.getJobName()) {
            case "wordcount" -> TextJobs.wordCount(job);
            case "sort" -> TextJobs.sort(job);
            case "emp-by-id" -> EmployeeLists.byId(job);
            case "emp-partition" -> EmployeeLists.byDepartment(job);
            case "emp-sort" -> EmployeeLists.bySalary(job);
            case "emp-dept-total" -> DepartmentSalaries.total(job);
            case "emp-dept-average" -> DepartmentSalaries.average(job);
            default -> throw new IllegalArgumentException("no job is named " + job.getJobName());
        }
    }

    private static String counters(Job job) throws Exception {
        StringJoiner json = new StringJoiner(", ", "{", "}");
        for (Counter counter : job.getCounters().getGroup(TaskCounter.class.getName())) {
            json.add("\"" + counter.getName() + "\": " + counter.getValue());
        }
        return json.toString();
    }
}
