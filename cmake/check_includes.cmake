# Fails if one of `files` includes a project header that begins with none of `allowed`.
# A bare file name lies in the same folder, and names.hpp is included only for users' programs.
list(JOIN allowed "|" prefixes)
foreach(file ${files})
  file(STRINGS ${file} lines REGEX "^ *# *include *(\"|<phisweep/)")
  list(FILTER lines EXCLUDE REGEX "\"(${prefixes}|[a-z_0-9.]+\"|phisweep/compat/names.hpp)")
  foreach(line ${lines})
    message(SEND_ERROR "${file}: ${line}\n"
            "The layer ${layer} may use only the layers before it; see docs/architecture.md.")
  endforeach()
endforeach()
