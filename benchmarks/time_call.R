# Times solve.R on the arrays in the working directory, and writes the best time and the value to "output".
# An array is stored as doubles: its number of dimensions, its shape, then its entries by column.
arguments <- commandArgs(trailingOnly = TRUE)
if (!suppressWarnings(require(arguments[1], character.only = TRUE, quietly = TRUE))) quit(status = 3)

inputs <- new.env()
for (file in list.files(pattern = "\\.input$")) {
  stored <- readBin(file, "double", file.size(file) / 8)
  header <- seq_len(1 + stored[1])
  entries <- stored[-header]
  if (stored[1] > 1) dim(entries) <- stored[header[-1]]
  assign(sub("\\.input$", "", file), entries, envir = inputs)
}
eval(parse("setup.R"), inputs)
contestant <- as.function(list(as.call(c(as.name("{"), as.list(parse("solve.R"))))), envir = inputs)

now <- function() unclass(Sys.time())
start <- now()
value <- contestant()
best <- now() - start
# The clock is too coarse for one short call, so those are timed in batches.
deadline <- now() + if (best < 1) as.numeric(arguments[2]) else 0
while (now() < deadline) {
  batch <- ceiling(1e-3 / best)
  start <- now()
  for (run in seq_len(batch)) contestant()
  best <- min(best, (now() - start) / batch)
}
writeBin(c(best, as.double(unlist(value))), "output")
