/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes the compressed files and archives in which recordings are often sent. */
#ifndef KTEXT_FORMAT_FOREIGN_H
#define KTEXT_FORMAT_FOREIGN_H

/* Returns 0 if the file @fd is none of them. Otherwise it says how to unpack @path, and fails. */
int foreign_refuse(int fd, const char *path);

#endif
