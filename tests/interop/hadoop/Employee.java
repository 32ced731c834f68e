import org.apache.hadoop.io.Text;

/** A row of the employee table, read from CSV that has no quotes. */
record Employee(long empno, String ename, String job, long mgr, String hiredate, long sal, long comm, long deptno) {
    static Employee parse(Text line) {
        String[] cells = line.toString().split(",", -1);
        return new Employee(
                Long.parseLong(cells[0]), cells[1], cells[2], orZero(cells[3]),
                cells[4], Long.parseLong(cells[5]), orZero(cells[6]), Long.parseLong(cells[7]));
    }

    private static long orZero(String cell) {
        return cell.isEmpty() ? 0 : Long.parseLong(cell);
    }

    Text fields() {
        return new Text(empno + "\t" + ename + "\t" + job + "\t" + mgr + "\t"
                + hiredate + "\t" + sal + "\t" + comm + "\t" + deptno);
    }
}
