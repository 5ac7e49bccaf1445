// SPDX-License-Identifier: GPL-2.0
/*
 * uring FILE CHARACTERS
 * Has an io_uring worker write each of the characters to FILE, with no pause in between.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/io_uring.h>

int main(int argc, char **argv)
{
	struct io_uring_params params = {};
	unsigned int nr = argc == 3 ? strlen(argv[2]) : 0, *indices;
	int ring = (int)syscall(SYS_io_uring_setup, nr, &params);
	int file = nr ? open(argv[1], O_WRONLY) : -1;
	struct io_uring_sqe *entries;
	char *queue;

	queue = mmap(NULL, params.sq_off.array + params.sq_entries * sizeof(*indices),
		     PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	entries = mmap(NULL, params.sq_entries * sizeof(*entries), PROT_READ | PROT_WRITE,
		       MAP_SHARED, ring, IORING_OFF_SQES);
	if (file < 0 || queue == MAP_FAILED || entries == MAP_FAILED) {
		perror("uring FILE CHARACTERS");
		return 2;
	}
	indices = (unsigned int *)(queue + params.sq_off.array);
	for (unsigned int i = 0; i < nr; i++) {
		entries[i] = (struct io_uring_sqe){ IORING_OP_WRITE,
						    IOSQE_ASYNC | (i + 1 < nr ? IOSQE_IO_LINK : 0),
						    .fd = file, .addr = (unsigned long)&argv[2][i],
						    .len = 1 };
		indices[i] = i;
	}
	*(unsigned int *)(queue + params.sq_off.tail) = nr;
	return syscall(SYS_io_uring_enter, ring, nr, nr, IORING_ENTER_GETEVENTS, NULL, 0) != nr;
}
