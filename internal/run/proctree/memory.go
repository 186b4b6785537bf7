package proctree

import "os"

// Memory returns how many bytes some processes have in memory. It is the sum of their proportional set sizes, in which
// a page counts for each process by one over the number that map it. Where that may not be read, as for another user's
// process, every resident page counts in full.
func Memory(pids []int) uint64 {
	var sum, sharedHuge uint64
	for _, pid := range pids {
		thread := LiveThread(pid)
		rollup, err := os.ReadFile(Path(thread, "smaps_rollup"))
		if err != nil {
			stat, _ := ThreadStat(pid, thread)
			sum += uint64(stat.ResidentPages) * uint64(os.Getpagesize())
			continue
		}
		// Pages on hugetlbfs are in no set size. The shared ones are taken to be the same in all the processes.
		sum += bytesOf(rollup, "Pss") + bytesOf(rollup, "Private_Hugetlb")
		sharedHuge = max(sharedHuge, bytesOf(rollup, "Shared_Hugetlb"))
	}
	return sum + sharedHuge
}

func bytesOf(rollup []byte, name string) uint64 {
	kilobytes, _ := numberIn(rollup, name, 10)
	return kilobytes << 10
}
