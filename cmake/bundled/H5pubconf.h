/* What HDF5 1.14's configuration would find on 64-bit Linux, macOS and MinGW, for a library without
 * threads, filters, network drivers or half floats. Its own checks take minutes, and some must run
 * on the target. */
#ifndef H5_CONFIG_H_
#define H5_CONFIG_H_

#define H5_DEFAULT_PLUGINDIR ""
#define H5_DEV_T_IS_SCALAR 1
#define H5_IGNORE_DISABLED_FILE_LOCKS 1
#define H5_USE_FILE_LOCKING 1
#define H5_WANT_DATA_ACCURACY 1
#define H5_WANT_DCONV_EXCEPTION 1
#define H5_LDOUBLE_TO_LLONG_ACCURATE 1
#define H5_LLONG_TO_LDOUBLE_CORRECT 1

#define H5_HAVE_ATTRIBUTE 1
#define H5_HAVE_BUILTIN_EXPECT 1
#define H5_HAVE_DIRENT_H 1
#define H5_HAVE_GETTIMEOFDAY 1
#define H5_HAVE_SYS_STAT_H 1
#define H5_HAVE_SYS_TIME_H 1
#define H5_HAVE_SYS_TYPES_H 1
#define H5_HAVE_UNISTD_H 1
#define H5_HAVE_VASPRINTF 1

#ifdef _WIN32
#define H5_HAVE_MINGW 1
#define H5_HAVE_TIMEZONE 1
#define H5_HAVE_WIN32_API 1
#define H5_HAVE_WINDOWS 1
#define H5_HAVE_WINDOW_PATH 1
#else
#define H5_HAVE_CLOCK_GETTIME 1
#define H5_HAVE_DLFCN_H 1
#define H5_HAVE_FCNTL 1
#define H5_HAVE_FLOCK 1
#define H5_HAVE_GETRUSAGE 1
#define H5_HAVE_PREADWRITE 1
#define H5_HAVE_PWD_H 1
#define H5_HAVE_RANDOM 1
#define H5_HAVE_RAND_R 1
#define H5_HAVE_STRCASESTR 1
#define H5_HAVE_SYMLINK 1
#define H5_HAVE_SYS_FILE_H 1
#define H5_HAVE_SYS_RESOURCE_H 1
#define H5_HAVE_TM_GMTOFF 1
#endif
#ifdef __APPLE__
#define H5_HAVE_DARWIN 1
#endif

#define H5_SIZEOF_INT8_T 1
#define H5_SIZEOF_UINT8_T 1
#define H5_SIZEOF_UINT16_T 2
#define H5_SIZEOF_INT32_T 4
#define H5_SIZEOF_UINT32_T 4
#define H5_SIZEOF_INT64_T 8
#define H5_SIZEOF_UINT64_T 8
#define H5_SIZEOF_OFF_T 8
#define H5_SIZEOF_BOOL 1
#define H5_SIZEOF_CHAR 1
#define H5_SIZEOF_SHORT __SIZEOF_SHORT__
#define H5_SIZEOF_INT __SIZEOF_INT__
#define H5_SIZEOF_UNSIGNED __SIZEOF_INT__
#define H5_SIZEOF_LONG __SIZEOF_LONG__
#define H5_SIZEOF_LONG_LONG __SIZEOF_LONG_LONG__
#define H5_SIZEOF_PTRDIFF_T __SIZEOF_PTRDIFF_T__
#define H5_SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define H5_SIZEOF_SSIZE_T __SIZEOF_SIZE_T__
#define H5_SIZEOF_FLOAT __SIZEOF_FLOAT__
#define H5_SIZEOF_DOUBLE __SIZEOF_DOUBLE__
#define H5_SIZEOF_LONG_DOUBLE __SIZEOF_LONG_DOUBLE__
#define H5_SIZEOF__FLOAT16 0

#endif
