"""The solver's tuned constants. They affect the route to the optimum, not the optimum.

A step's *decrease* is the fall in the objective that its slope predicts. Guards against rounding
and underflow are not tuned, and stand beside their formulas.
"""

# Rough running times, in nanoseconds. Each design matrix states the time of its own products.
STEP_TIME = 5e4  # the Python of one step
LOSS_TIME = 6  # a row's loss, with one score
SCORE_TIME = 14  # each score of a row's loss, with several
FACTOR_TIMES = 8e4, 4, 0.01  # a factorisation: once, and times its size squared and cubed
DRAW_TIMES = 2e4, 8  # drawing a sample: once, and for each row of the table
GATHER_TIMES = 20, 3.5  # copying a drawn row: once, and in products with that row

# The start.
START_SHARE = 1 / 8  # the share of the rows in the sample whose fit is the start
START_CELLS = 2**19  # that sample is a copy, of this many cells or
START_CELLS_PER_ROW = 4  # this many for each row of the table
START_STEP_TIME = 4e5  # it is drawn only if a step takes this long or,
START_STEP_TIME_IN_PARTS = 2e7  # where every sum costs a visit to the parts, this long
START_TOL = 0.3  # its relative gap, in parameters over rows: about how it differs from the table
START_STEPS = 12  # its most steps
START_TARGET = 1e-3  # it also stops at this share of the loss at zero
SINGLE_TOL = 1e-7  # float32 rows are read in single precision down to this relative gap,
SINGLE_STEPS = 20  # for at most this many steps
MOST_GAIN = 1.5  # the first step's predicted share of the loss counts up to this in its length

# Hessians.
LARGEST_MATRIX = 2048  # the most parameters whose Hessian is formed and factorised
DEAREST_MATRIX = 100  # in steps; a dearer Hessian is left to conjugate gradients
WIDE_FACTOR_TIME = 1e6  # so is that of a table wider than twice its length, if slower than this
ROW_SPAN_BUDGET = 15  # in steps; a wide table is made square if that is factorised as quickly
ROWS_PER_PARAMETER = 20  # the smallest sample of rows
SAMPLE_BUDGET = 0.4  # a sample grows until it costs this many steps, plus `STEP_TIME`
SAMPLE_SAVING = 0.15  # in steps; all rows are used unless a sample saves this much
MOST_COPIES = 16  # a drawn row stands for at most this many, which limits a sample's error
OUTLIER_DEVIATIONS = 16  # a row so many mean deviations from the rest is in every sample
FEWEST_ROWS_SAMPLED = 2000  # a shorter table is not searched for such rows
LEAST_SINGLE_EIGENVALUE = 1e-6  # a scaled Hessian with a smaller one needs double precision
LEAST_SINGLE_RIDGE = 1e-20  # so does a weaker ridge, as a column of tiny values could be lost
DAMPING = 1e-13  # with no penalty, a column keeps this share of its curvature at zero
SMALL_RADIUS = 0.01  # up to here, the set's constraints are left out of the Hessian
ONE_GRAM_BUDGET = 8  # in steps; least squares then takes its first Hessian from all the rows

# When a Hessian is renewed.
MEMORY = 12  # the steps that L-BFGS remembers
FAR = 0.1  # above this relative decrease, the curvature has far still to change
NEAR = 1e-4  # below this one, it has little
LEAST_SERVICE = 0.3  # above it, a Hessian serves for at least this share of its cost in steps
NEWTON_STEPS = 2  # the steps that a new Hessian is expected to need
GOOD_LENGTHS = 0.6, 1.7  # a step of another length shows a poor Hessian,
CHEAP_HESSIAN = 3  # which is renewed at once if it costs fewer steps than this
SHORT_STEP = 0.25  # a step cut to less shows that the sample missed rows that matter
SHORT_STEP_ON_KINKS = 0.01

# Conjugate gradients.
MOST_PRODUCTS = 1000  # in one solve
STEP_ACCURACY = 0.1  # the relative residual of a step
PROOF_ACCURACY = 1e-3  # and of the step that a dual correction follows
DIAGONAL_SHARE = 0.3  # in a wide table most directions feel only the ridge, so less is better
MANY_PRODUCTS = 30  # after a longer solve, the rows of most curvature are inverted exactly:
FEWEST_STIFF_ROWS = 256  # this many at first, and then twice as many each time
PRECONDITIONER_BUDGET = 0.4  # the share of the last solve's time that a preconditioner may take
CHEAP_BLOCKS = 100  # in steps; dearer blocks, one for each class, wait until products cost as much
FRESH_PRODUCTS = 2  # in a solve with new blocks; only those beyond count towards renewing them
BLOCK_ROWS_PER_COLUMN = 3  # the rows that are drawn for a block,
FEWEST_BLOCK_ROWS = 1000  # at least
TIED_STIFFNESS = 10  # a row so much stiffer than the usual curvature is inverted exactly
MOST_BLOCK_CELLS = 2**25  # in all the blocks

# A wide table near kinks is solved through its rows.
MOST_ROW_SOLVES = 8  # in one step, which as a rule needs two
LEAST_STIFFNESS = 0.01  # a row with less curvature, as a share of the ridge, is left out
MOST_COMMON_COLUMNS = 200  # so many columns are inverted exactly,
LEAST_COMMON_SPREAD = 1  # if each makes up this many of the stiff rows, in sum
OUTSIZE_COLUMN = 100  # a column with this many times the squares of all smaller ones is scaled down

# A wide table with kinks is first tried through its dual.
FEWEST_DUAL_ROWS = 150
DUAL_ACCURACY = 0.1  # of a step's sums, in what the rows' moves would add up to by chance
FIRST_DUAL_PROOF = 300  # it is first sought at a move of this many times `tol`
FEWEST_DUAL_STEPS = 50  # after so many steps, the dual is given up
DUAL_STEPS_PER_DIGIT = 120  # if it looks to need this many more for each digit of `tol`,
MOST_DUAL_TRIALS = 12  # or if a step's searches average this many trials
DUAL_STEPS_COUNTED = 10  # so many count as one step in `max_iter`

# Under an L1 penalty.
FEWEST_JOINING = 100  # the features that may leave zero in one step, at least
JOINING_SHARE = 1 / 8  # or this share of those that would
MOST_WORKING = 0.7  # above this share of the features, copying the working ones does not pay
MATRIX_BUDGET = 15  # in steps, beyond what products have cost so far
MATRIX_BUDGET_ON_KINKS = 1000  # in steps; there conjugate gradients converge slowly
PRODUCT_DAMPING = 0.05  # times the squared accuracy; it keeps steps along duplicate columns finite
BACKTRACKING = tuple(0.4**k for k in range(14))  # the lengths tried for a projected step
PRICE_FACTORS = 1.02, 4.0  # the first move of the norm's price: from a known price, and from none

# The line search accepts a slope that is this share of the first.
FLAT = 0.35
FLAT_AT_START = 0.15
FLAT_AFTER_NARROWING = 0.05
MOST_TRIALS = 40
OVERSHOOT = 1.5  # a secant falls short where the slope levels off, so go this much further,
MOST_GROWTH = 4  # but add no more than this many times the length
BRACKET_SHARES = 1e-3, 0.6, 0.9  # a trial's least place in a bracket; its most after a rise, a fall

# Smoothing.
FIRST_WIDTH = 0.3  # as a share of the objective
NARROWING = 0.15  # a stage's factor on the widths;
SPEED_UP = 0.4  # a stage of one step multiplies the next factor by this,
NARROWING_RANGE = 0.01, 0.3  # within this range
CENTERED = 0.1, 0.01  # a stage ends at a decrease under these shares of the slack and the width
SECOND_CENTERING = 0.01  # a factor on both, in a second try at a gap that was not proved
SLACK_SHARES = 0.2, 1 / 3  # of the allowed gap: the slack that is aimed at, and that is accepted
KINK_MARGIN = 5  # near kinks, the gap is taken to be this many decreases
TO_BOUNDARY = 0.99  # the share of the way to ±1 that a dual estimate may go

# The proof.
PATIENCE = 5  # it is given up after so many new Hessians that do not halve the decrease
FEWEST_CORRECTED = 500  # rows, in a dual correction that uses only some
MOST_CORRECTED = 1 / 8  # above this share of the rows, it uses all
STALENESS = 1.15, 8  # how much more an old Hessian's correction loses: at first, and per failure
SETBACK = 30  # after an unexpected failure, wait for a decrease so many times smaller

# One last Newton step doubles the correct digits, at no cost up to so many rows and products.
POLISH_ROWS = 800
POLISH_WORK = 1.2e6

# Shrinking the table.
FEWEST_ROWS_MERGED = 10_000  # a shorter table is not searched for repeated rows
ROWS_TRIED_FOR_REPEATS = 500
MOST_DISTINCT = 0.4  # rows are merged if no more than this share is left
FEWEST_CELLS_CODED = 500_000  # a smaller matrix is not searched for indicators
FEWEST_INDICATORS = 24  # they are held as codes if there are this many,
INDICATORS_PER_CODE = 12  # and this many for each category

# Passes over the rows.
CELLS_IN_CACHE = 65_536  # the size of a block
MOST_LINES_COUNTED = 3  # coded rows sum more lines of weights than this by a sparse product
MANY_CLASSES = 24  # from here, class scores are found without a product with their basis
MOST_CROSSED = 0.1  # with more rows across the expected threshold, a fused gradient does not pay
MOST_CELLS_COPIED = 2**21  # a larger table is always read where it lies
MOST_CELLS_BY_COLUMN = 2**18  # one of this size is copied column by column,
CELLS_TRANSPOSED = 4096  # in blocks of this many cells
BLAS_WIDTH = 4  # a narrow Gram matrix is up to four times as quick if its width is a multiple
PILOT_ROWS = 31  # the rows that the center is taken from
FAR_CENTER = 1e3  # in spreads; subtracting it after a product would lose so large a factor
FEWEST_ROWS_THREADED = 200_000  # a longer table is fitted on threads of its own,
CELLS_IN_RUN = 2**20  # which share a pass in runs of this many cells,
FEWEST_ROWS_IN_RUN = 2**14  # and at least this many rows
MOST_THREADS = 8  # by default; a pass waits for memory, which more threads only share
LARGEST_UNTHREADED = 63  # OpenBLAS factorises a matrix of this size on one thread
THREADED_CELLS = 10_000, 2**25  # BLAS is held to one thread between these sizes of table,
THREADED_COLUMNS = 256  # up to this width
